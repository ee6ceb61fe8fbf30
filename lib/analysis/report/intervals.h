/* SPDX-License-Identifier: MIT */
#pragma once

/* The observer that divides the selected threads' time into intervals of one length. */

#include "analysis/selector.h"
#include "analysis/summary/summary.h"

#define MAX_INTERVAL_MARKS 8

/* With a summary, it may be longer than was asked for. */
struct interval_row {
	uint32_t id;
	uint32_t n_marks;    /* of which the first few are kept */
	uint64_t start, end; /* wall times, or boot times if the trace has no wall clock */
	uint64_t run, wait, gap, summarized;
	uint64_t stalled;       /* blocked or busy, in notable stalls */
	struct histogram waits; /* that ended in it */
	struct stall worst;     /* the worst notable one that overlaps it, if it has a thread */
	struct timed_mark marks[MAX_INTERVAL_MARKS];
};

struct intervals;

/*
 * Adds itself to the analysis, and borrows the selector. The caller frees *ret after the analysis
 * has stopped, with intervals_free(), which accepts NULL.
 */
int intervals_new(struct analysis *analysis, const struct selector *selector, uint64_t length,
		  struct intervals **ret);
void intervals_free(struct intervals *intervals);

/* For a selected thread's, and for a summary that holds only such. Both copy what they keep. */
int intervals_add_stall(struct intervals *intervals, const struct stall *stall);
int intervals_add_summary(struct intervals *intervals, const struct summary *summary);

/* In order, with a row that is all gap for any time between two. The caller frees only *ret. */
int intervals_list(const struct intervals *intervals, struct interval_row **ret, size_t *ret_count);
