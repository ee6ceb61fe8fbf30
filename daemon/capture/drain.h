/* SPDX-License-Identifier: MIT */
#pragma once

/* Feeds the tracker from the rings and the notes together, in time order. */

#include "daemon/capture/tracker.h"

/* Starts out as zeros, with a tracker that it borrows. */
struct drain {
	struct tracker *tracker;
	struct merge merge;
	struct note **notes; /* by time */
	size_t n_notes, notes_capacity;
};

/* Keeps a copy until its time comes. A note_fn whose userdata is the drain. */
int drain_add_note(void *userdata, const struct note *note);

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
