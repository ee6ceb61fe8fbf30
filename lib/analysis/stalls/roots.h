/* SPDX-License-Identifier: MIT */
#pragma once

/* Adds up the paths of a thread's sleeps, to find the root of the stall that they make. */

#include "analysis/stalls/path.h"
#include "analysis/stalls/stall.h"

#define MAX_ROOTS 8

struct root_share {
	uint32_t serial;
	bool released;
	struct thread_info *thread;
	uint64_t total, run, wait, unknown, causes[N_CAUSES], reasons[N_REASONS];
	struct whereabouts *whereabouts; /* may be NULL */
};

/* Starts out as zeros. When it is full, the smallest share makes room. */
struct roots {
	size_t count;
	struct root_share *shares; /* MAX_ROOTS of them, once there is one */
};

/* For the track's time from then to the end of its last segment, which is a sleep. */
int roots_add(struct roots *roots, const struct timeline *timeline, struct track *track,
	      uint64_t since);
/* It borrows its thread and its stacks. */
struct root roots_largest(const struct roots *roots, const struct track *stalled);
/* Leaves it empty. */
void roots_done(struct roots *roots);
