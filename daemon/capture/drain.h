/* SPDX-License-Identifier: MIT */
#pragma once

/* Feeds the tracker from the rings and the notes together, in time order. */

#include "daemon/capture/note-queue.h"
#include "daemon/capture/side-source.h"
#include "daemon/capture/tracker.h"

/* Starts out as zeros, with a tracker that it borrows. */
struct drain {
	struct tracker *tracker;
	struct merge merge;
	struct note_queue notes;
	const struct side_source *side; /* may be NULL */
};

/*
 * Passes on everything from before that time, which must have been read from the clock before the
 * notes were. A quiet CPU then cannot be hiding anything that a passed record depends on: the
 * scheduler's locks make a cause visible before its effect is stamped.
 *
 * With settle, gaps that are still open report their losses so far. Returns the number of records.
 */
size_t drain_until(struct drain *drain, uint64_t time, bool settle);

/* Throws away all that has not been passed on. */
void drain_discard(struct drain *drain);
void drain_done(struct drain *drain);
