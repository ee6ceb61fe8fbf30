/* SPDX-License-Identifier: MIT */
#pragma once

/* Inside a run queue: the waiters of one cgroup, who share running totals. */

#include "analysis/run-queue.h"

#define MAX_STRETCHES 8

/* Each takes the CPU from those before it. */
enum __attribute__((packed)) policy {
	POLICY_FAIR,
	POLICY_REALTIME,
	POLICY_DEADLINE,
};

static inline enum policy policy_of(int16_t priority)
{
	return priority >= FIRST_FAIR_PRIORITY ? POLICY_FAIR
	       : priority > DEADLINE_PRIORITY  ? POLICY_REALTIME
					       : POLICY_DEADLINE;
}

struct stretch {
	uint64_t start, end;
};

struct wait_group {
	struct wait_group *next; /* in its bucket, or among the spare ones */
	uint32_t number;         /* its cgroup's */
	enum policy policy; /* quotas apply only to the fair one; any other's waiter is alone */
	uint32_t n_waiters, n_blaming; /* the second is the sum of theirs */
	unsigned grown; /* a bit for each total that has grown since the group was empty */
	uint32_t n_stretches;
	uint64_t settled; /* the totals are good up to here, */
	uint64_t slice;   /* which is in this slice or a later one */
	uint64_t causes[N_CAUSES];
	const struct cgroup_node *cgroup;
	const struct registry *registry;
	LIST_ENTRY(wait_group) link;

	uint64_t no_budget_until;  /* under the other policies */
	struct cgroup_info *quota; /* which last throttled it */
	uint64_t stretches_since;  /* from here on, the stretches hold all of its throttling */
	struct stretch *throttled; /* MAX_STRETCHES of them, after the counts */

	int64_t n_selected[]; /* of its waiters, by observer */
};

static inline uint64_t slice_end(const struct run_queue *queue, size_t index)
{
	return index + 1 < queue->n_slices ? queue->slices[index + 1].start : UINT64_MAX;
}

static inline uint64_t unthrottled_part(const struct wait_group *group, uint64_t start,
					uint64_t end)
{
	uint64_t length = end - MIN(start, end);

	for (const struct stretch *stretch = group->throttled;
	     stretch < group->throttled + group->n_stretches; stretch++)
		if (MAX(stretch->start, start) < MIN(stretch->end, end))
			length -= MIN(stretch->end, end) - MAX(stretch->start, start);
	return length;
}
