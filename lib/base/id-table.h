/* SPDX-License-Identifier: MIT */
#pragma once

/*
 * A hash table whose entries are stored in place and begin with a nonzero uint32_t id. Adding or
 * removing one may move the others.
 */

#include <stddef.h>
#include <stdint.h>

struct id_table {
	char *entries;
	uint32_t entry_size;
	uint32_t capacity; /* a power of two, or zero */
	uint32_t count;
	uint32_t min_capacity;
};

/* Roomy enough that its lookups hardly ever probe twice while it has few entries. */
#define ID_TABLE(type) ((struct id_table){.entry_size = sizeof(type), .min_capacity = 4096})
/* For a table of which there are many, such as one for each thread. */
#define SMALL_ID_TABLE(type) ((struct id_table){.entry_size = sizeof(type), .min_capacity = 16})

#define ID_TABLE_FOREACH(entry, table) \
	for ((entry) = id_table_next(table, NULL); (entry); (entry) = id_table_next(table, entry))

static inline uint32_t id_table_home(const struct id_table *table, uint32_t id)
{
	return (uint64_t)(id * UINT32_C(2654435769)) * table->capacity >> 32;
}

static inline uint32_t *id_table_at(const struct id_table *table, uint32_t index)
{
	return (uint32_t *)(table->entries + (size_t)index * table->entry_size);
}

static inline void *id_table_find(const struct id_table *table, uint32_t id)
{
	if (table->count == 0 || id == 0)
		return NULL;
	for (uint32_t i = id_table_home(table, id);; i = (i + 1) & (table->capacity - 1)) {
		uint32_t *entry = id_table_at(table, i);

		if (*entry == id)
			return entry;
		if (*entry == 0)
			return NULL;
	}
}

/* For a lookup that is coming soon. Any id will do. */
static inline void id_table_prefetch(const struct id_table *table, uint32_t id)
{
	if (table->entries)
		__builtin_prefetch(id_table_at(table, id_table_home(table, id)), 1);
}

/* Finds the entry, or adds one that is zero but for its id. NULL if out of memory. */
void *id_table_ensure(struct id_table *table, uint32_t id);
void id_table_remove(struct id_table *table, void *entry);
/* The entry after this one, or the first after NULL, in no useful order. */
void *id_table_next(const struct id_table *table, const void *entry);
/* Removes every entry and frees the memory. */
void id_table_clear(struct id_table *table);
