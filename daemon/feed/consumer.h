/* SPDX-License-Identifier: MIT */
#pragma once

/* One consumer's share of the stream. If it falls behind it gets a gap, and nobody else does. */

#include <sys/queue.h>

#include "analysis/selector.h"
#include "daemon/feed/worker.h"
#include "model/categories.h"
#include "model/state.h"

/* The owner fills in the first four fields, and leaves the rest as zeros. */
struct consumer {
	struct worker *worker;
	struct categories categories;
	size_t max_backlog;
	work_fn tick; /* about once a second, with a time that no later event precedes */

	LIST_ENTRY(consumer) link;
	struct selector stack_subjects; /* from its categories, while it is fed */
	size_t state_size; /* what it is given to start with does not count as falling behind */
	bool behind;
	struct event_counts skipped; /* since it fell behind */
	uint64_t total_skipped;
};

LIST_HEAD(consumers, consumer);

/* After its categories have changed. */
int consumer_read_subjects(struct consumer *consumer);
/* thread may be NULL. */
bool consumer_wants_stacks_of(const struct consumer *consumer, const struct thread_info *thread);

/* state and time are as of the end of the events, where there are any. */
int consumer_begin(struct consumer *consumer, const struct sched_state *state, uint64_t time);
int consumer_offer(struct consumer *consumer, const struct event *events, size_t count,
		   const struct sched_state *state, uint64_t time);
int consumer_tick(struct consumer *consumer, const struct sched_state *state, uint64_t time);
/* Adds to the batch those of the events that are in its categories. */
int consumer_choose(const struct consumer *consumer, const struct event *events, size_t count,
		    const struct sched_state *state, struct event_batch *batch);
/* Ends the open interrupts and spans that it loses by that, and begins those that it gains. */
int consumer_set_categories(struct consumer *consumer, const struct categories *categories,
			    const struct sched_state *state, uint64_t time);
int consumer_end(struct consumer *consumer, uint64_t time);
