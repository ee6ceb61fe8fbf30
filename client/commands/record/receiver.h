/* SPDX-License-Identifier: MIT */
#pragma once

/* Copies a recording from the daemon into the output, showing progress on a terminal. */

#include "analysis/analysis.h"
#include "client/output/output.h"
#include "model/event.h"

struct received {
	struct event_counts counts;
	uint64_t duration, left_out;
	uint64_t lost_to[N_LOSS_REASONS];
	bool complete;
};

/*
 * The output ends up a valid file even if the stream breaks off. planned_duration is only for the
 * progress line, and 0 if unknown. A spool, unless it is NULL, gets the recording in place of the
 * output. Failures are logged.
 */
int receive_recording(int fd, struct output *output, FILE *spool, bool show_progress,
		      uint64_t planned_duration, struct analysis *analysis, struct received *ret);
