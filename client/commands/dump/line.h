/* SPDX-License-Identifier: MIT */
#pragma once

/* An event on a line of standard output. Text has key=value where JSON has the same members. */

#include "model/state.h"

struct line_printer {
	bool json;
	const struct sched_state *state; /* as it was before the event */
	uint64_t wall_offset;            /* 0 for times since boot */
};

void print_event_line(const struct line_printer *printer, const struct event *event);
