/* SPDX-License-Identifier: MIT */
#pragma once

/*
 * Locks that are waited for with a timeout, such as Python's GIL. A timer ends most of those
 * sleeps, so their holder has to be found from how the lock changes hands.
 */

#include "analysis/stalls/timeline.h"

static inline void retries_end(struct retries *retries)
{
	retries->futex = 0;
	retries->timeout.futex = 0;
}

void retries_follow_futex(const struct timeline *timeline, struct track *track,
			  struct track *waker);

/* For the track's last segment, a sleep that has just ended. The waker may be NULL. */
static inline void retries_follow(const struct timeline *timeline, struct track *track,
				  struct track *waker)
{
	enum sleep_kind kind = track_last(track)->kind;

	if (kind == SLEEP_FUTEX)
		retries_follow_futex(timeline, track, waker);
	/* A condition variable has a mutex, which is taken between the tries. */
	else if (kind != SLEEP_MUTEX)
		retries_end(&track->retries);
}
