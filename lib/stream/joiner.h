/* SPDX-License-Identifier: MIT */
#pragma once

/*
 * Makes the events of consecutive files into those of one. Where a file begins as the last one
 * ended, no trace of the seam is left. Any other time between two files becomes a gap on all CPUs.
 * After a reboot, times go on from the first boot's clock by as much as the wall clock has passed.
 * Only a file from another host starts anew. Slices are left to end with their gap or file, so a
 * switch in an unknown state is one that the recorder could not see. Whatever the files
 * hold, the result keeps the promises in event.h.
 */

#include "model/event.h"

struct joiner;

/* The sink may get empty batches. The caller frees *ret with joiner_free(), which accepts NULL. */
int joiner_new(event_sink_fn sink, void *userdata, struct joiner **ret);
void joiner_free(struct joiner *joiner);
DEFINE_CLEANUP(struct joiner *, joiner_free)

/* An event_sink_fn whose userdata is the joiner. */
int joiner_write(void *userdata, const struct event *events, size_t count);
/* Sends the last EVENT_FILE_END, unless there has been no file. */
int joiner_finish(struct joiner *joiner);
