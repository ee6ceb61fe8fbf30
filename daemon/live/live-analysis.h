/* SPDX-License-Identifier: MIT */
#pragma once

/* The daemon's one analysis of the live stream. It has a thread of its own while it has a user. */

#include "analysis/analysis.h"
#include "daemon/feed/feed.h"

/*
 * An analysis takes its observers before its first event, so it begins anew whenever a user comes
 * or goes. Both functions run on the event loop, while the analysis's thread does not.
 */
struct live_user {
	int (*attach)(void *userdata, struct analysis *analysis); /* adds the user's observers */
	void (*detach)(void *userdata, uint64_t time); /* optional; also after a failed attach() */
	void *userdata;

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
	bool has_failed; /* belongs to the worker's thread */
};

/* Adds or removes the user, which may be there already, and begins anew. A failure is logged. */
void live_analysis_set_user(struct live_analysis *live, struct live_user *user, bool added);

/* Takes those of the kernel. A failure is logged. */
void live_analysis_set_categories(struct live_analysis *live, unsigned categories);
