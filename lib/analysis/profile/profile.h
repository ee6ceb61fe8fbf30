/* SPDX-License-Identifier: MIT */
#pragma once

/* Some threads' time, divided among their stacks. docs/stacks.md says how. */

#include "analysis/analysis.h"
#include "analysis/profile/rows.h"
#include "analysis/selector.h"

/* Which time counts. */
enum {
	PROFILE_RUNNING = 1 << 0,
	PROFILE_WAITING = 1 << 1,
	PROFILE_BLOCKED = 1 << 2,
	PROFILE_IDLE = 1 << 3, /* the sleeps in which a thread had no work */
	PROFILE_UNKNOWN = 1 << 4,
	PROFILE_WORKING = PROFILE_RUNNING | PROFILE_WAITING | PROFILE_BLOCKED,
};

struct profile {
	struct profile_rows rows;
	bool has_matched;
	uint64_t n_seen; /* the chosen threads' stacks, of any state */
	uint64_t idle_left_out;
};

struct profiler;

/*
 * Adds itself to the analysis, and borrows the selector. The caller frees *ret after the analysis
 * has stopped, with profiler_free(), which accepts NULL.
 */
int profiler_new(struct analysis *analysis, const struct selector *selector, unsigned states,
		 struct profiler **ret);
void profiler_free(struct profiler *profiler);
DEFINE_CLEANUP(struct profiler *, profiler_free)

/* Once, after the last stream has ended. It stays the profiler's. NULL without memory. */
const struct profile *profiler_finish(struct profiler *profiler);
