/* SPDX-License-Identifier: MIT */
#pragma once

/* What programs write to trace_marker: atrace's spans, counters and instants, or any text. */

#include "import/kernel/recording.h"

#define MARKER_CATEGORY "atrace"
#define N_OPEN_TRACKS 64

/*
 * Adds the marker that the text spells. The record says where it was written. False if it is
 * malformed.
 */
bool recording_add_marker(struct recording *recording, struct record *record,
			  struct fxt_string text);

/* Starts out as zeros. The end of an async span on a track need not repeat its name. */
struct markers {
	struct app_data *on_tracks[N_OPEN_TRACKS]; /* the latest to begin */
	size_t n_begun;
};

void markers_take(struct markers *markers, struct rebuilder *rebuilder, struct task writer,
		  const struct record *marker);
void markers_done(struct markers *markers);
