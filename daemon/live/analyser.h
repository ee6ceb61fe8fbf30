/* SPDX-License-Identifier: MIT */
#pragma once

/* One analysis for the triggers, the metrics and the summaries. One thread uses it at a time. */

#include <sys/queue.h>

#include "analysis/report/report.h"
#include "analysis/stalls/finder.h"

/* An analysis takes its observers before its first event. Any of the functions may be NULL. */
struct live_user {
	int (*attach)(void *userdata, struct analysis *analysis); /* adds the user's observers */
	void *userdata;

	/* attach() may set the rest. The first is as for a finder. */
	int (*on_stall)(void *userdata, const struct actor *actor, const struct stall *stall);
	uint64_t least_stall;   /* if it needs those below NOTABLE_STALL */
	bool wants_checkpoints; /* about once a second, to hear of what has not ended */

	/* The figures since the last call. Each user gets them, whichever has asked. */
	int (*on_figures)(void *userdata, struct report *report, uint64_t time);
	bool wants_summary; /* a report with for_summary */

	/* Before these events, of which it returns how many may go in: at least one. */
	size_t (*before_events)(void *userdata, const struct event *events, size_t count);
	/* No event is left from before that time. With is_last, none will come. */
	void (*on_time)(void *userdata, uint64_t time, bool is_last);

	bool is_added;
	LIST_ENTRY(live_user) link;
};

/* It starts out as zeros, and its owner fills in the list while it is stopped. */
struct analyser {
	LIST_HEAD(, live_user) users;
	struct analysis *analysis;
	struct report *report; /* NULL unless a user wants figures */
	struct finder *finder; /* NULL unless one wants those or stalls */
	bool needs_checkpoints, has_failed;
};

/* It ends with analyser_stop(), whatever the result. */
int analyser_start(struct analyser *analyser);
/* Gives the users the figures up to that time, unless it is 0. */
void analyser_stop(struct analyser *analyser, uint64_t time);

/* An event_sink_fn and a work_fn for the analyser. After a failure, which is logged, it rests. */
int analyser_write(void *userdata, const struct event *events, size_t count);
int analyser_tick(void *userdata, uint64_t time);

/* Gives the users the figures up to that time, which no later event may precede. */
int analyser_give_figures(struct analyser *analyser, uint64_t time);
