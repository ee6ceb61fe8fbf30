/* SPDX-License-Identifier: MIT */
#pragma once

/* Reads a trace in any format that we know, plain or compressed, told apart by its content. */

#include "codec/codec.h"

#define MAX_QUOTED_LINE 120

/* What another program's file held, as against what could be made of it. */
struct import_outcome {
	const char *format; /* NULL for tracerd's own */
	/* With ERROR_NOT_A_TRACE, for a known format that is not read. The second may be NULL. */
	const char *refused, *advice;
	const char *advice_is_for; /* NULL unless it is only for some such files */

	bool is_summary; /* which is refused too */

	unsigned categories; /* that the file is known to hold in full */
	uint64_t wakeups;    /* with those that began no wait, which the stream leaves out */
	uint64_t markers, other_events;
	uint64_t unreadable, first_unreadable; /* lines, and the number of the first */
	char unreadable_text[MAX_QUOTED_LINE + 1];
	uint64_t late, most_late; /* events that came after later ones, and by how much */
	uint64_t losses;          /* lines that tell of lost events */
	bool lost_is_unknown;     /* one of them gives no count */
	uint64_t overwritten;     /* events, before the file's first */
	bool cut_off;             /* within its last line */
};

/* As trace_read(). An imported file is one stream that keeps the promises in event.h. */
int import_trace(read_fn read, void *source, event_sink_fn sink, void *userdata,
		 struct trace_outcome *ret, struct import_outcome *ret_import);

/* Whether the file is FXT, whoever wrote it. It is read from where it is. */
bool is_fxt_file(int fd);
