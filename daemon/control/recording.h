/* SPDX-License-Identifier: MIT */
#pragma once

/* Recordings: each streams one FXT file to the client that asked for it. */

#include "control/server.h"
#include "daemon/feed/feed.h"

#define MAX_RECORDINGS 32

struct recording_request {
	uint64_t duration; /* 0 for until it is stopped */
	uint64_t buffer_size;
	struct categories categories;
	json_object *labels;
};

struct recordings {
	sd_event *loop;
	struct feed *feed;
	LIST_HEAD(, recording) list;
	size_t count;
};

/* Answers the call and takes over its connection, unless it fails. */
int recordings_start(struct recordings *recordings, struct varlink_call *call,
		     const struct recording_request *request);
/* Ends them all as cut short, and waits a little for their clients. */
void recordings_done(struct recordings *recordings);
