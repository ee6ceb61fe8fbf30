/* SPDX-License-Identifier: MIT */
#pragma once

/* Reads a trace in any format that we know, plain or compressed, told apart by its content. */

#include "codec/codec.h"

#define MAX_QUOTED_LINE 120
/* What prints all that is needed of a perf.data file. */
#define PERF_SCRIPT "perf script --ns --show-lost-events"
#define RECORD_THE_SCHEDULE \
	"Record the whole schedule with 'perf sched record', 'trace-cmd record -e sched' or " \
	"'tracectl record'."

struct import_options {
	int fd; /* of the source, if that is a regular file read from its start; or -1 */
	uint64_t clock_rate; /* in hertz, for a file that does not give its unit; or 0 */
};

/* Which part of the machine's schedule a file holds. */
enum schedule_part {
	PART_WHOLE,
	PART_WITHOUT_SWITCHES,
	PART_SOME_THREADS,
	PART_SOME_CPUS,
};

/* What another program's file held, as against what could be made of it. */
struct import_outcome {
	const char *format; /* NULL for tracerd's own */
	/*
	 * Why nothing was read, as the rest of a sentence that begins with the file's name, and a
	 * sentence of advice on that or on an unplaced loss. Either may be NULL.
	 */
	const char *refusal, *advice;

	unsigned categories; /* that the file is known to hold in full */
	uint64_t wakeups;    /* with those that began no wait, which the stream leaves out */
	uint64_t markers, other_events;
	/* Lines or records. Only for lines: the first one's number and its text. */
	uint64_t unreadable, first_unreadable;
	char unreadable_text[MAX_QUOTED_LINE + 1];
	uint64_t late, most_late; /* events that came after later ones, and by how much */
	uint64_t losses;          /* times that the file tells of lost events */
	bool lost_is_unknown;     /* one of them gives no count */
	bool has_unplaced_loss;   /* one does not say where it was */
	uint64_t overwritten;     /* events, before the file's first */
	bool cut_off;             /* within its last line */

	enum schedule_part part;
	uint64_t broken_switches; /* whose outgoing thread is not what the switch before brought */
	unsigned silent_cpus;     /* that the file mentions, but has no event from */
	unsigned ragged_cpus;     /* whose events begin late or end early, with no word of it */
	bool counts_ticks;        /* its times are not in a known unit */
	char clock[32];           /* the name of that clock, or empty */
};

/* As trace_read(). An imported file is one stream that keeps the promises in event.h. */
int import_trace(read_fn read, void *source, const struct import_options *options,
		 event_sink_fn sink, void *userdata, struct trace_outcome *ret,
		 struct import_outcome *ret_import);

/* Whether the file is FXT, whoever wrote it. It is read from where it is. */
bool is_fxt_file(int fd);
