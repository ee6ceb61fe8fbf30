/* SPDX-License-Identifier: MIT */
#pragma once

/*
 * How long one cgroup's threads waited behind each other cgroup. It is exact while there is room.
 * After that, a newcomer takes the place of one with little time, as in the Space-Saving algorithm:
 * the large ones stay, and each figure is at most the true one.
 */

#include <stddef.h>
#include <stdint.h>

#define BUCKET_SLOTS 4

struct neighbour {
	uint32_t number; /* of the culprit's cgroup_node, or 0 in a free slot */
	float inherited; /* the time of those that it has replaced, which counts only for staying */
	uint64_t ns;
};

/* Starts out as zeros. */
struct neighbours {
	struct neighbour *slots;
	uint32_t capacity; /* a power of two, or zero */
	uint32_t is_partial;
};

/* What all the tables of one report may have. */
struct neighbour_budget {
	size_t slots_left;
	uint32_t most_slots; /* in one */
};

/* The cache line that neighbours_add() will need. It may be no valid address. */
static inline const void *neighbours_bucket(const struct neighbours *table, uint32_t number)
{
	return table->slots ? table->slots + ((size_t)number * BUCKET_SLOTS & (table->capacity - 1))
			    : NULL;
}

/* A negative time corrects an earlier one. Fails only for lack of memory. */
int neighbours_add(struct neighbours *table, struct neighbour_budget *budget, uint32_t number,
		   int64_t ns);
void neighbours_done(struct neighbours *table, struct neighbour_budget *budget);
