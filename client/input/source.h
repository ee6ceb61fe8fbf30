/* SPDX-License-Identifier: MIT */
#pragma once

/* What a command analyses: its FILEs, or else the retained history, within its WINDOW. */

#include "client/options/window.h"

struct source;

/*
 * Borrows the paths. window is NULL for all of the files. With again, even a pipe can be read more
 * than once. Failures are logged. The caller frees *ret with source_free(), which accepts NULL.
 */
int source_open(const char *socket, char *const *paths, size_t n_paths, const struct window *window,
		bool again, struct source **ret);
void source_free(struct source *source);
DEFINE_CLEANUP(struct source *, source_free)

/* Moves a window that has no date to the day of the files. They must have been opened with again.
 */
int source_date_window(struct source *source, const struct window_options *options);

/* Gives the sink a joined stream, and may give it empty batches. Logs all but the sink's failures.
 */
int source_read(struct source *source, event_sink_fn sink, void *userdata);
/* Whether the stream may hold one host after another. */
bool source_has_several_hosts(const struct source *source);
/* Whether damage has kept part of a file from being read. */
bool source_is_corrupt(const struct source *source);
