/* SPDX-License-Identifier: MIT */
#pragma once

/* The daemon's one analysis of the live stream. It has a thread of its own while it has a user. */

#include "analysis/stalls/finder.h"
#include "daemon/feed/feed.h"

/*
 * An analysis takes its observers before its first event, so it begins anew whenever a user comes
 * or goes. Both functions run on the event loop, while the analysis's thread does not.
 */
struct live_user {
	int (*attach)(void *userdata, struct analysis *analysis); /* adds the user's observers */
	void (*detach)(void *userdata, uint64_t time); /* optional; also after a failed attach() */
	void *userdata;

	/* attach() may set these. The first is as for a finder, and runs on the analysis's thread.
	 */
	int (*on_stall)(void *userdata, const struct actor *actor, const struct stall *stall);
	uint64_t least_stall;   /* if it needs those below NOTABLE_STALL */
	bool wants_checkpoints; /* about once a second, to hear of what has not ended */

	bool is_added;
	LIST_ENTRY(live_user) link;
};

/* The owner fills in the first two fields, and leaves the rest as zeros. */
struct live_analysis {
	sd_event *loop;
	struct feed *feed;

	LIST_HEAD(, live_user) users;
	struct consumer consumer; /* has a worker while it runs */
	struct analysis *analysis;
	struct finder *finder; /* NULL unless a user wants stalls */
	bool needs_checkpoints;
	bool has_failed; /* belongs to the worker's thread */
};

/* Adds or removes the user, which may be there already, and begins anew. A failure is logged. */
void live_analysis_set_user(struct live_analysis *live, struct live_user *user, bool added);

/* On the analysis's thread: tells the observers and the users of all time up to the last event. */
int live_analysis_checkpoint(struct live_analysis *live);

/* Takes those of the kernel. A failure is logged. */
void live_analysis_set_categories(struct live_analysis *live, unsigned categories);
