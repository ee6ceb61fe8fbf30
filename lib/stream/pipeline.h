/* SPDX-License-Identifier: MIT */
#pragma once

/*
 * The one way to read. The events of files go in, from anywhere, and a range of them comes out as
 * one stream: the clipper cuts each file to the range, and the joiner removes the seams.
 */

#include "stream/clipper.h"
#include "stream/coverage.h"
#include "stream/joiner.h"

struct pipeline {
	struct clipper *clipper; /* NULL without a range */
	struct joiner *joiner;
	event_sink_fn sink;
	void *userdata;

	bool any;                 /* whether the sink has had an event */
	int sink_result;          /* its last */
	struct coverage coverage; /* only with a range */
};

/*
 * range may be NULL if no two files can overlap. The sink may get empty batches, which show that
 * reading goes on. The caller declares it with CLEANUP(pipeline_done), as zeros.
 */
int pipeline_init(struct pipeline *pipeline, const struct range *range, event_sink_fn sink,
		  void *userdata);
void pipeline_done_at_exit(struct pipeline *pipeline);

/* An event_sink_fn whose userdata is the pipeline. */
int pipeline_write(void *userdata, const struct event *events, size_t count);

/* After the last file. */
int pipeline_finish(struct pipeline *pipeline);
