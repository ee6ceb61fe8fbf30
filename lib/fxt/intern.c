/* SPDX-License-Identifier: MIT */

#include "fxt/intern.h"

#include <errno.h>
#include <stdlib.h>

#define MIN_CAPACITY 64

int intern_table_init(struct intern_table *table, uint32_t limit)
{
	uint16_t *buckets = calloc(limit + 1, sizeof(*buckets));

	/* Addresses are random enough, and libc has no portable way to more. */
	*table = (struct intern_table){
		.buckets = buckets,
		.limit = limit,
		.seed = intern_mix((uintptr_t)buckets ^ (uintptr_t)&buckets << 16,
				   UINT64_C(0x9e3779b97f4a7c15)),
	};
	table->other_seed = intern_mix(table->seed, UINT64_C(0xd6e8feb86659fd93));
	return buckets ? 0 : -ENOMEM;
}

void intern_table_done(struct intern_table *table)
{
	for (uint32_t index = 1; index <= table->count; index++)
		free(table->entries[index].text);
	free(table->entries);
	free(table->buckets);
}

static uint16_t take_unused(struct intern_table *table)
{
	if (table->count + 1 >= table->capacity) {
		uint32_t capacity = table->capacity ? 2 * table->capacity : MIN_CAPACITY;
		struct intern_entry *entries = realloc(table->entries, capacity * sizeof(*entries));

		if (!entries)
			return 0;
		table->entries = entries;
		table->capacity = capacity;
	}
	return ++table->count;
}

static uint16_t evict(struct intern_table *table, uint64_t record)
{
	struct intern_entry *entry;
	uint16_t *link;

	do {
		table->hand = table->hand % table->limit + 1;
		entry = &table->entries[table->hand];
	} while (entry->pinned || entry->used_in == record);

	for (link = &table->buckets[entry->key.hash & table->limit]; *link != table->hand;)
		link = &table->entries[*link].next;
	*link = entry->next;
	free(entry->text);
	return table->hand;
}

uint16_t intern_add(struct intern_table *table, struct intern_key key, const char *text,
		    uint64_t record)
{
	uint16_t *bucket = &table->buckets[key.hash & table->limit], index;
	char *copy = text ? malloc(key.size) : NULL;

	if (text && !copy)
		return 0;
	index = table->count < table->limit ? take_unused(table) : evict(table, record);
	if (index == 0) {
		free(copy);
		return 0;
	}
	if (text)
		memcpy(copy, text, key.size);
	table->entries[index] = (struct intern_entry){key, copy, record, *bucket};
	*bucket = index;
	return index;
}
