/* SPDX-License-Identifier: MIT */
#pragma once

/* The daemon's analyser, on the live stream. It has a thread of its own while it has a user. */

#include "daemon/feed/feed.h"
#include "daemon/live/analyser.h"

/* The owner fills in the first two fields, and leaves the rest as zeros. */
struct live_analysis {
	sd_event *loop;
	struct feed *feed;

	struct consumer consumer; /* has a worker while it runs */
	struct analyser analyser; /* which belongs to that */
};

/*
 * Adds or removes the user, which may be there already, and begins anew at the same moment. The
 * users' functions run on the event loop meanwhile. A failure is logged.
 */
void live_analysis_set_user(struct live_analysis *live, struct live_user *user, bool added);

/* Takes those of the kernel. A failure is logged. */
void live_analysis_set_categories(struct live_analysis *live, unsigned categories);
