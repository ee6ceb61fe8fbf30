/* SPDX-License-Identifier: MIT */
#pragma once

/* What programs write to trace_marker: atrace's spans, counters and instants, or any text. */

#include "import/rebuilder.h"

#define MARKER_CATEGORY "atrace"
#define N_OPEN_TRACKS 64

/* Starts out as zeros. The end of an async span on a track need not repeat its name. */
struct markers {
	struct app_data *on_tracks[N_OPEN_TRACKS]; /* the latest to begin */
	size_t n_begun;
};

/* Returns whether it could be read. */
bool markers_take(struct markers *markers, struct rebuilder *rebuilder, struct task writer,
		  uint64_t time, const char *payload);
void markers_done(struct markers *markers);
