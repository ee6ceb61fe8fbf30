/* SPDX-License-Identifier: MIT */
#pragma once

/*
 * The timeline as model.js reads it. Each record is a tag, the time since the last and its fields,
 * all varints. Text is its size and then its bytes. Runs come from the switches, and the rest
 * from the analysis, so that the page draws nothing that the commands would not count.
 */

#include "analysis/analysis.h"
#include "analysis/selector.h"
#include "model/state.h"
#include "protobuf/writer.h"

struct timeline_data {
	struct protobuf out;
	uint64_t time;        /* of the last record */
	uint64_t wall_offset; /* that it last told, in local time */
	struct id_table ends; /* of each thread's last run, wait or sleep */
	bool is_out_of_memory;
};

void timeline_data_init(struct timeline_data *data);
void timeline_data_done(struct timeline_data *data);

/* With the state as it was before, and after the analysis has had the event. */
void timeline_put_event(struct timeline_data *data, const struct event *event,
			const struct sched_state *state, const struct selector *selector);
/* These have ended by now. */
void timeline_put_wait(struct timeline_data *data, uint64_t now, const struct wait *wait);
void timeline_put_sleep(struct timeline_data *data, uint64_t now, const struct interval *sleep);
/* It takes back the part of a run that the trace does not vouch for. */
void timeline_put_unknown(struct timeline_data *data, uint64_t now, const struct interval *unknown);
