/* SPDX-License-Identifier: MIT */
#pragma once

/* The sink that analyses the live stream and writes the metrics file, all on one worker's thread.
 */

#include <limits.h>

#include "daemon/metrics/exposition.h"

/* Takes the path and the error's text. */
#define METRICS_FAILURE \
	"Cannot write the metrics to %s: %s. The service may write to /run/tracerd/metrics, and " \
	"to a directory that is open to its user and in its ReadWritePaths=."

/* The event loop fills this in before each publisher_write(), and leaves it alone until the end. */
struct metrics_request {
	char path[PATH_MAX];
	size_t max_cgroups;
	json_object *status;
	uint64_t last_incident;
};

/* Starts out as zeros, and ends with publisher_done(). */
struct publisher {
	struct metrics_request request;
	struct report *report;
	struct series_set series;
	struct host_figures host;
	uint64_t lost;
	char written[PATH_MAX]; /* the file that we made last */
	int error;              /* of the last write */
};

/* An event_sink_fn and two work_fns, whose context is the publisher. Failures are logged. */
int publisher_take_events(void *context, const struct event *events, size_t count);
int publisher_write(void *context, uint64_t time);
int publisher_withdraw(void *context, uint64_t time);
void publisher_done(struct publisher *publisher);
