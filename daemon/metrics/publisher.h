/* SPDX-License-Identifier: MIT */
#pragma once

/* Turns a report on the live stream into the metrics file. */

#include <limits.h>

#include "daemon/live/analyser.h"
#include "daemon/metrics/exposition.h"

/* Takes the path and the error's text. */
#define METRICS_FAILURE \
	"Cannot write the metrics to %s: %s. The service may write to /run/tracerd/metrics, and " \
	"to a directory that is open to its user and in its ReadWritePaths=."

/* The event loop fills this in before publisher_format(), and keeps it until that is written. */
struct metrics_request {
	char path[PATH_MAX];
	size_t max_cgroups;
	json_object *status;
	uint64_t last_incident;
};

/* Starts out as zeros, and ends with publisher_done(). */
struct publisher {
	struct metrics_request request;
	struct analyser *analyser; /* its owner sets this */
	size_t max_cgroups;        /* the request's, for the analyser's thread */
	struct series_set series;
	struct host_figures host;
	uint64_t lost;

	char *text;
	size_t size;
	char written[PATH_MAX]; /* the file that we made last */
	int error;              /* of the last write */
};

/* The functions of a live_user. */
int publisher_attach(void *userdata, struct analysis *analysis);
int publisher_take_figures(void *userdata, struct report *report, uint64_t time);

/*
 * work_fns whose context is the publisher. The first runs on the analysis's thread and makes the
 * text. The others run on another, so that a slow disk holds up no trigger. Failures are logged.
 */
int publisher_format(void *context, uint64_t time);
int publisher_write(void *context, uint64_t time);
int publisher_withdraw(void *context, uint64_t time);

void publisher_done(struct publisher *publisher);
