/* SPDX-License-Identifier: MIT */

#include "daemon/capture/merge.h"

#include <errno.h>

#include "base/macros.h"

/* A key is the time since base above the ring's index, so that one comparison settles both. */
#define INDEX_MASK ((1U << CPU_BITS) - 1)
#define EMPTY UINT64_MAX
#define MAX_LATENESS (INT64_C(1) << 46) /* about 20 hours */
/* The hardware follows a few streams by itself, but not hundreds. */
#define PREFETCH_AHEAD 8

int merge_add_ring(struct merge *merge, uint16_t cpu, const struct ring_record *records,
		   uint32_t slots, struct cpu_control *control)
{
	struct ring *rings = reallocarray(merge->rings, merge->n_rings + 1, sizeof(*rings));

	if (!rings)
		return -ENOMEM;
	merge->rings = rings;

	if (merge->n_rings == merge->n_leaves) {
		size_t n_leaves = merge->n_leaves ? merge->n_leaves * 2 : 1;
		uint64_t *tree = reallocarray(merge->tree, 2 * n_leaves, sizeof(*tree));

		if (!tree)
			return -ENOMEM;
		merge->tree = tree;
		merge->n_leaves = n_leaves;
	}
	rings[merge->n_rings++] = (struct ring){.records = records,
						.control = control,
						.next = control->tail,
						.mask = slots - 1,
						.cpu = cpu};
	return 0;
}

void merge_remove_ring(struct merge *merge, uint16_t cpu)
{
	for (size_t i = 0; i < merge->n_rings; i++)
		if (merge->rings[i].cpu == cpu) {
			merge->rings[i].control->tail = merge->rings[i].control->head;
			merge->rings[i] = merge->rings[--merge->n_rings];
			return;
		}
}

void merge_skip(struct merge *merge)
{
	for (size_t i = 0; i < merge->n_rings; i++)
		merge->rings[i].next =
			__atomic_load_n(&merge->rings[i].control->head, __ATOMIC_ACQUIRE);
	merge_end(merge);
}

void merge_done(struct merge *merge)
{
	free(merge->rings);
	free(merge->tree);
	*merge = (struct merge){};
}

static inline uint64_t key_at(const struct ring *ring, uint64_t position, size_t index,
			      uint64_t base)
{
	int64_t since_base;

	if (unlikely(position >= ring->end))
		return EMPTY;
	/* A stamp has only 52 days of time, which are taken to begin a little before base. */
	since_base = (int64_t)((ring->records[position & ring->mask].stamp -
				((base - MAX_LATENESS) << STAMP_TIME_SHIFT)) >>
			       STAMP_TIME_SHIFT) -
		     MAX_LATENESS;
	return (uint64_t)CLAMP(since_base, 0, (int64_t)MERGE_MAX_SPAN) << CPU_BITS | index;
}

void merge_begin(struct merge *merge, uint64_t base)
{
	uint64_t *tree = merge->tree;

	merge->base = base;
	if (!tree)
		return;
	for (size_t i = 0; i < merge->n_rings; i++) {
		struct ring *ring = &merge->rings[i];

		ring->end = __atomic_load_n(&ring->control->head, __ATOMIC_ACQUIRE);
		tree[merge->n_leaves + i] = key_at(ring, ring->next, i, base);
		ring->key_after_next = key_at(ring, ring->next + 1, i, base);
	}
	for (size_t i = merge->n_rings; i < merge->n_leaves; i++)
		tree[merge->n_leaves + i] = EMPTY;
	for (size_t node = merge->n_leaves - 1; node > 0; node--)
		tree[node] = MIN(tree[2 * node], tree[2 * node + 1]);
}

size_t merge_take(struct merge *merge, uint64_t before, struct merged_record *out, size_t capacity)
{
	const uint64_t base = merge->base, limit = (before - base) << CPU_BITS;
	const size_t n_leaves = merge->n_leaves;
	uint64_t *tree = merge->tree, key;
	size_t count = 0;

	if (!tree || before <= base)
		return 0;
	for (key = tree[1]; key < limit && count < capacity; count++) {
		size_t index = key & INDEX_MASK, node = n_leaves + index;
		struct ring *ring = &merge->rings[index];
		const struct ring_record *record = &ring->records[ring->next++ & ring->mask];

		__builtin_prefetch(&ring->records[(ring->next + PREFETCH_AHEAD) & ring->mask]);
		out[count] = (struct merged_record){.time = base + (key >> CPU_BITS),
						    .body = record->body,
						    .cpu = ring->cpu,
						    .tag = (uint16_t)record->stamp};

		tree[node] = key = ring->key_after_next;
		ring->key_after_next = key_at(ring, ring->next + 1, index, base);
		for (; node > 1; node /= 2) {
			uint64_t rival = tree[node ^ 1];

			tree[node / 2] = key = MIN(key, rival);
		}
	}
	return count;
}

void merge_end(struct merge *merge)
{
	for (size_t i = 0; i < merge->n_rings; i++)
		__atomic_store_n(&merge->rings[i].control->tail, merge->rings[i].next,
				 __ATOMIC_RELEASE);
}
