/* SPDX-License-Identifier: MIT */
#pragma once

/* A writer's table of strings or of threads. When it is full, the oldest entry makes way. */

#include "fxt/layout.h"

#define KEY_BYTES 16

/* The two words hold all of a text of up to KEY_BYTES, so that most compare without a call. */
struct intern_key {
	uint64_t first, last;
	uint32_t size, hash;
};

struct intern_entry {
	struct intern_key key;
	char *text;       /* NULL for a thread */
	uint64_t used_in; /* the last record to refer to it */
	uint16_t next;    /* in its bucket */
	bool pinned;
	bool defined; /* for the present provider */
};

struct intern_table {
	struct intern_entry *entries; /* by index, from 1 */
	uint16_t *buckets;
	uint32_t count, capacity, limit, hand;
	uint64_t seed, other_seed; /* so that no input can be made to fill one bucket */
};

/* limit is one less than a power of two. */
int intern_table_init(struct intern_table *table, uint32_t limit);
void intern_table_done(struct intern_table *table);
/* Copies the text, if any. Returns its index, or 0 without memory. That record keeps its own. */
uint16_t intern_add(struct intern_table *table, struct intern_key key, const char *text,
		    uint64_t record);

static ALWAYS_INLINE uint64_t intern_mix(uint64_t a, uint64_t b)
{
	unsigned __int128 product = (unsigned __int128)a * b;

	return (uint64_t)product ^ (uint64_t)(product >> 64);
}

static ALWAYS_INLINE struct intern_key intern_key(const struct intern_table *table, uint64_t first,
						  uint64_t last, uint32_t size)
{
	uint64_t hash = intern_mix(first ^ table->seed, last ^ (table->other_seed + size));

	return (struct intern_key){first, last, size, hash};
}

static ALWAYS_INLINE uint64_t load_bytes(const char *at, size_t size)
{
	uint64_t word = 0;

	memcpy(&word, at, size);
	return word;
}

static ALWAYS_INLINE struct intern_key intern_text_key(const struct intern_table *table,
						       const char *text, uint32_t size)
{
	uint64_t first;

	if (size < 4)
		return intern_key(table, load_bytes(text, 1) << 8 | load_bytes(text + size / 2, 1),
				  load_bytes(text + size - 1, 1), size);
	if (size < 8)
		return intern_key(table, load_bytes(text, 4), load_bytes(text + size - 4, 4), size);
	first = load_bytes(text, 8);
	for (uint32_t at = 8; at + 8 < size; at += 8)
		first = intern_mix(first ^ table->seed,
				   load_bytes(text + at, 8) ^ table->other_seed);
	return intern_key(table, first, load_bytes(text + size - 8, 8), size);
}

/* Returns the index, or 0. */
static ALWAYS_INLINE uint16_t intern_find(const struct intern_table *table, struct intern_key key,
					  const char *text)
{
	uint16_t index = table->buckets[key.hash & table->limit];

	while (index) {
		const struct intern_entry *entry = &table->entries[index];

		if (entry->key.first == key.first && entry->key.last == key.last &&
		    entry->key.size == key.size &&
		    (key.size <= KEY_BYTES || memcmp(entry->text, text, key.size) == 0))
			break;
		index = entry->next;
	}
	return index;
}
