/* SPDX-License-Identifier: MIT */
#pragma once

/* What a command analyses: its FILEs, or else the retained history, within its WINDOW. */

#include "client/input/summary-plan.h"
#include "client/options/window.h"
#include "stream/coverage.h"

struct source;

struct source_request {
	const char *socket;
	char *const *paths; /* borrowed; with none, the history is read */
	size_t n_paths;
	const char *directory;                /* of that history; NULL for the daemon's */
	const struct window *window;          /* NULL for all of the files */
	const struct window_options *options; /* from which the window came, or NULL */
	bool again;                           /* even a pipe must be readable more than once */
	enum summary_use summaries;
	uint64_t clock_rate; /* see struct import_options */
};

/* Failures are logged. The caller frees *ret with source_free(), which accepts NULL. */
int source_open(const struct source_request *request, struct source **ret);
void source_free(struct source *source);
DEFINE_CLEANUP(struct source *, source_free)

/* Gives the sink a joined stream, perhaps with empty batches. Logs all but the sink's failures. */
int source_read(struct source *source, event_sink_fn sink, void *userdata);
/* Each host's summaries, which are of the time before its events. It may have none. */
int source_read_summaries(struct source *source, const struct summary_reading *reading);
/* Of the first host that has any; otherwise zeros. */
struct summary_reach source_summary_reach(const struct source *source);
/* As it was asked for, with a time without a date placed. */
struct window source_window(const struct source *source);
/* After reading a window of the history. */
const struct coverage *source_coverage(const struct source *source);

/* From now on, it reads only the host of this name, which it borrows; or all of them for NULL. */
void source_choose_host(struct source *source, const char *name);
/* Whether the stream may hold one host after another. */
bool source_has_several_hosts(const struct source *source);
/* Whether damage has kept part of a file from being read. */
bool source_is_corrupt(const struct source *source);
