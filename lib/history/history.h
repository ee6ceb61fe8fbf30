/* SPDX-License-Identifier: MIT */
#pragma once

/* A window of the rotating files, as the events of one file. */

#include "codec/codec.h"

#include "history/selection.h"
#include "stream/pipeline.h"

/* How things stood when the daemon that writes the directory last flushed. */
struct present {
	struct moment moment;
	struct stored_name open_file; /* empty if there is none */
};

/* Told of a file that cannot be read to its end. Returns 0 to go on, or an error. */
typedef int (*trouble_fn)(void *userdata, const struct stored_file *file,
			  const struct trace_outcome *outcome);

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

/* The window, as the pipeline's range; and as wall time, up to the present if it has no end. */
const struct range *history_range(const struct history *history);
struct window history_window(const struct history *history);

/* The wall times that its files reach. Without any, all three are NO_END. */
struct history_reach {
	uint64_t since;
	uint64_t unbroken_since; /* from here on, no file is missing */
	uint64_t until;          /* by the last one's name; NO_END if that is unfinished */
	uint64_t bytes;
};

struct history_reach history_reach(const struct history *history);

/* Gives the pipeline the same files each time. Without on_trouble, damage shows only as a gap. */
int history_read(struct history *history, struct pipeline *pipeline, trouble_fn on_trouble,
		 void *userdata);
