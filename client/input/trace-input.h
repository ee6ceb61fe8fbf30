/* SPDX-License-Identifier: MIT */
#pragma once

/* Reading the FILE that a command was given. */

#include "history/directory.h"
#include "import/import.h"

struct input_report {
	uint64_t files, bytes;
	const char *compression; /* of the last file, as Compress= would name it */
	bool complete;           /* every file was finished and is whole */
	bool corrupt;
	struct import_outcome import; /* of the last file */
};

struct read_options {
	bool quiet;
	uint64_t since;      /* a wall time before which a single file may be skipped, or 0 */
	uint64_t clock_rate; /* see struct import_options */
};

/*
 * path is a trace file, a directory of rotating files, or "-". Damage gets a warning, unless quiet,
 * and the sink all that is sound. Failures are logged, except the sink's.
 */
int read_traces(const char *path, event_sink_fn sink, void *userdata, struct read_options options,
		struct input_report *ret);
/* read_traces() for a file or directory that is open. */
int read_open_trace(int fd, const char *name, event_sink_fn sink, void *userdata,
		    struct read_options options, struct input_report *ret);

/* Lists the rotating files, and logs a failure. The caller frees *ret. */
int list_stored_files(const char *directory, struct stored_file **ret, size_t *ret_count);

/* A file that is only cut off, as after a crash, does not. */
bool counts_as_corrupt(const struct trace_outcome *outcome);
