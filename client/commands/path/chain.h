/* SPDX-License-Identifier: MIT */
#pragma once

/* A path as a tree of threads, each below the one that slept behind it. Failures are logged. */

#include "analysis/cgroup-label.h"
#include "analysis/stalls/path.h"

/* A waker's last run is told when it ends, so the trace must be read this far past the interval. */
#define READ_BEYOND (10 * NS_PER_MS)

struct chain_row {
	const struct thread_info *thread;
	size_t depth;
	uint64_t ns; /* with those below it */
	uint64_t whole;
	struct label own_time; /* such as "running 1.2s in compact, asleep (disk) 1ms" */
};

/* What the limit has left out. */
struct chain_rest {
	size_t count;
	uint64_t ns;
};

typedef void (*chain_row_fn)(void *userdata, const struct chain_row *row);

/* The limit is 0 unless it was given. */
int list_chain(const struct timeline *timeline, struct track *track, uint64_t since, uint64_t until,
	       size_t limit, chain_row_fn on_row, void *userdata, struct chain_rest *ret_rest);
int print_chain(const struct timeline *timeline, struct track *track, uint64_t since,
		uint64_t until, size_t limit);
