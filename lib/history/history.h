/* SPDX-License-Identifier: MIT */
#pragma once

/* A window of the rotating files, as the events of one file. */

#include "codec/codec.h"
#include "history/coverage.h"
#include "history/selection.h"

/* How things stood when the daemon that writes the directory last flushed. */
struct present {
	struct moment moment;
	struct stored_name open_file; /* empty if there is none */
};

struct history_reader {
	/* It gets empty batches too, which show that reading goes on. */
	event_sink_fn sink;
	/* Told of a file that cannot be read to its end. Returns 0 to go on, or an error. */
	int (*on_trouble)(void *userdata, const struct stored_file *file,
			  const struct trace_outcome *outcome);
	void *userdata;
};

struct history;

/*
 * Opens the files that the window needs, so that deleting them later takes nothing from it. It
 * borrows the directory. present is NULL if no daemon is known to write there. The caller frees
 * *ret with history_free(), which accepts NULL.
 */
int history_open(int directory_fd, const struct window *window, const struct present *present,
		 struct history **ret);
void history_free(struct history *history);
DEFINE_CLEANUP(struct history *, history_free)

/* Each call gives the same events. If no part of the window is kept, the sink gets no event. */
int history_read(struct history *history, const struct history_reader *reader);
const struct coverage *history_coverage(const struct history *history);
