/* SPDX-License-Identifier: MIT */
#pragma once

/* Reading a window of the retained history, with messages that say what is missing. */

#include "base/json.h"
#include "history/history.h"

struct history_source {
	const char *socket;
	const char *directory; /* NULL for the daemon's */
	struct window window;
};

/*
 * Gives the sink the window as one file, and empty batches as signs of life. Warns of each part
 * that is not kept, and fails if none is. Failures are logged, except the sink's.
 */
int read_history(const struct history_source *source, event_sink_fn sink, void *userdata,
		 struct coverage *ret);

/* The missing parts, as a list that the caller puts. */
json_object *holes_to_json(const struct coverage *coverage);
