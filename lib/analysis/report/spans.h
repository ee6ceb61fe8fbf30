/* SPDX-License-Identifier: MIT */
#pragma once

/* What programs' spans took, by name, and what their threads were doing meanwhile. */

#include "analysis/tally.h"
#include "model/event.h"

/* Past this many, names share one row. */
#define MAX_SPAN_NAMES 10000
#define OTHER_SPANS "(others)"

struct span_times {
	uint64_t total;
	uint64_t run, wait, sleep; /* what is left of the total is unknown */
	uint64_t causes[N_CAUSES], reasons[N_REASONS];
};

struct span_account {
	struct app_data *name; /* with the category */
	struct span_times sum; /* with those that are partial */
	struct histogram lengths;
	uint64_t partial; /* those whose beginning or end was not seen, which have no length */

	struct span_times slowest;
	uint64_t slowest_start; /* wall time; 0 if unknown */
	uint64_t slowest_boot_start;
	uint32_t slowest_tid;
};

struct spans;

/* NULL if out of memory. The caller frees it with spans_free(), which accepts NULL. */
struct spans *spans_new(void);
void spans_free(struct spans *spans);

/* The tally is up to the event's time, and lasts until spans_cut(). NULL if it is not selected. */
int spans_take(struct spans *spans, const struct event *event, const struct thread_info *thread,
	       const struct tally *tally, uint64_t wall_offset);
/* Nothing more will be heard of those that are open. */
void spans_cut(struct spans *spans, uint64_t time);

/* For a trace without context switches, whose threads only seem to sleep. */
void spans_forget_states(struct spans *spans);

/* By total time. The caller frees the list, but not what it points to. NULL without memory. */
const struct span_account **spans_list(const struct spans *spans, size_t *ret_count);

static inline uint64_t span_unknown_time(const struct span_times *times)
{
	return times->total - MIN(times->total, times->run + times->wait + times->sleep);
}
