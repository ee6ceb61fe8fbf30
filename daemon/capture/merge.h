/* SPDX-License-Identifier: MIT */
#pragma once

/* Reading many rings as one sequence in time order. */

#include <stddef.h>
#include <stdint.h>

#include "bpf/records.h"

struct ring {
	const struct ring_record *records;
	struct cpu_control *control;
	uint64_t next, end; /* the records that are known to be there and have not been taken */
	uint64_t key_after_next; /* read ahead, so that the tournament never waits for the ring */
	uint32_t mask;
	uint16_t cpu;
};

struct merged_record {
	uint64_t time;
	uint64_t body;
	uint16_t cpu, tag;
};

/* Starts out as zeros. */
struct merge {
	struct ring *rings;
	size_t n_rings;
	/* A tournament: each node is the lesser of its children, and the rings are the leaves. */
	uint64_t *tree;
	size_t n_leaves;
	uint64_t base;
};

/* slots is a power of two. Reading starts at the control block's tail. */
int merge_add_ring(struct merge *merge, uint16_t cpu, const struct ring_record *records,
		   uint32_t slots, struct cpu_control *control);
void merge_remove_ring(struct merge *merge, uint16_t cpu);
/* Throws away what the rings hold. */
void merge_skip(struct merge *merge);
void merge_done(struct merge *merge);

/* The longest stretch of time that one pass can put in order: about six days. */
#define MERGE_MAX_SPAN (UINT64_C(1) << 49)

/* Starts a pass over what the rings hold now. Records from before base count as at base. */
void merge_begin(struct merge *merge, uint64_t base);
/* Takes records from before that time, at most MERGE_MAX_SPAN past base. Returns how many. */
size_t merge_take(struct merge *merge, uint64_t before, struct merged_record *out, size_t capacity);
/* Gives the room of the taken records back to the kernel. */
void merge_end(struct merge *merge);
