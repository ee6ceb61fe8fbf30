/* SPDX-License-Identifier: MIT */
#pragma once

/* Whose time an interval of a thread's life was. docs/stalls.md has the rule. */

#include "analysis/stalls/timeline.h"

/* Time that is the track's own: it ran, waited, or slept for something that is no thread. */
struct step {
	const struct track *track;
	size_t depth; /* how many wakers lie between it and the first thread, which has 0 */
	uint64_t start, length;
	enum time_kind state; /* either kind of sleep is TIME_SLEEP */
	uint8_t reason;       /* a wait's cause, or a sleep's reason */
	/* If it is unknown since the timeline has forgotten it: when the path leaves the track. */
	uint64_t known_until;
	uint32_t sleeper; /* the tid of the thread that sleeps behind this one, or 0 */
};

/* A failure ends the walk. */
struct path_visitor {
	int (*on_step)(void *userdata, const struct step *step);
	/* Optional: the path goes on to this waker, one deeper than the thread that it woke. */
	int (*on_waker)(void *userdata, const struct track *waker, size_t depth);
	void *userdata;
};

/*
 * Gives the steps in order of time, and they add up to the interval. After max_steps, what is left
 * is unknown time of the threads that the walk has reached.
 */
int path_walk(const struct timeline *timeline, struct track *track, uint64_t since, uint64_t until,
	      size_t max_steps, const struct path_visitor *visitor);

/* running, waiting, asleep or unknown. */
const char *state_name(enum time_kind state);
/* NULL unless it waited or slept. */
const char *state_reason_name(enum time_kind state, uint8_t reason);
