/* SPDX-License-Identifier: MIT */
#pragma once

/* How busy each CPU was over a trace whose length is not known beforehand. */

#include "model/state.h"

#define HEAT_BINS 240

/* Starts out as zeros. Whenever the bins run out, each takes the time of two. */
struct heat {
	uint64_t start, bin_length;
	struct heat_row *rows[MAX_CPUS];
	struct topology *topology;
};

/* With the state as it was before. Fails only for lack of memory. */
int heat_add(struct heat *heat, const struct event *event, const struct sched_state *state);
/* The bins' length, and each CPU's place and percentages. The caller puts it. */
json_object *heat_to_json(struct heat *heat, uint64_t end);
void heat_done(struct heat *heat);
