/* SPDX-License-Identifier: MIT */

#include "base/id-table.h"

#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

static uint32_t *free_entry_for(const struct id_table *table, uint32_t id)
{
	uint32_t i = id_table_home(table, id);

	while (*id_table_at(table, i) != 0)
		i = (i + 1) & (table->capacity - 1);
	return id_table_at(table, i);
}

static bool resize(struct id_table *table, uint32_t capacity)
{
	struct id_table resized = *table;
	const uint32_t *entry;
	resized.capacity = capacity;
	resized.entries = calloc(capacity, table->entry_size);
	if (!resized.entries)
		return false;
	for (uint32_t i = 0; i < table->capacity; i++) {
		entry = id_table_at(table, i);
		if (*entry != 0)
			memcpy(free_entry_for(&resized, *entry), entry, table->entry_size);
	}
	free(table->entries);
	*table = resized;
	return true;
}

void *id_table_ensure(struct id_table *table, uint32_t id)
{
	uint32_t *entry = id_table_find(table, id);

	if (entry)
		return entry;
	if (table->count >= table->capacity / 4 * 3 &&
	    !resize(table, table->capacity ? table->capacity * 2 : table->min_capacity))
		return NULL;
	entry = free_entry_for(table, id);
	*entry = id;
	table->count++;
	return entry;
}

void id_table_remove(struct id_table *table, void *entry)
{
	uint32_t mask = table->capacity - 1;
	uint32_t hole = ((char *)entry - table->entries) / table->entry_size;

	/* Entries that probed past the hole move back into it, so that no tombstone is needed. */
	for (uint32_t i = (hole + 1) & mask; *id_table_at(table, i) != 0; i = (i + 1) & mask) {
		uint32_t home = id_table_home(table, *id_table_at(table, i));

		if (((i - home) & mask) >= ((i - hole) & mask)) {
			memcpy(id_table_at(table, hole), id_table_at(table, i), table->entry_size);
			hole = i;
		}
	}
	memset(id_table_at(table, hole), 0, table->entry_size);
	table->count--;

	if (table->capacity > table->min_capacity && table->count < table->capacity / 8)
		resize(table, table->capacity / 2);
}

/*
 * The walk strides across the table. In the order of their hashes, the entries would pile up in any
 * smaller table that they are added to, and leave a heap in one that they are removed from.
 */
void *id_table_next(const struct id_table *table, const void *entry)
{
	uint32_t stride = id_table_home(table, 1) | 1, mask = table->capacity - 1;
	uint32_t i = entry ? ((const char *)entry - table->entries) / table->entry_size : 0;

	if (table->count == 0)
		return NULL;
	if (!entry && *id_table_at(table, 0) != 0)
		return id_table_at(table, 0);
	while ((i = (i + stride) & mask) != 0)
		if (*id_table_at(table, i) != 0)
			return id_table_at(table, i);
	return NULL;
}

void id_table_clear(struct id_table *table)
{
	free(table->entries);
	table->entries = NULL;
	table->capacity = table->count = 0;
}
