/* SPDX-License-Identifier: MIT */
#pragma once

/* Takes apart the columns of a line of ftrace, trace-cmd report or perf script. */

#include "import/kernel/record.h"

/* Of the names of perf's own records. */
#define SIDE_BAND_PREFIX "PERF_RECORD_"

/* Its text points into the line. */
struct ftrace_line {
	struct record record;       /* with what the columns say, and the event's type */
	bool counts_ticks;          /* its time is a bare number */
	struct fxt_string instance; /* as trace-cmd puts it first; or empty */
	struct fxt_string event;    /* without its group */
	bool is_named;              /* a colon follows the event, as it does a tracepoint's name */
	const char *payload;
};

/* Returns whether the text has that shape. Whatever a console has put before it is passed over. */
bool parse_ftrace_line(const char *text, size_t size, struct ftrace_line *ret);
/* For an event as the function_graph tracer prints it, in a comment. It changes the text. */
bool parse_graph_line(char *text, struct ftrace_line *ret);
