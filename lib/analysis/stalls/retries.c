/* SPDX-License-Identifier: MIT */

#include "analysis/stalls/retries.h"

#include "base/clock.h"

/* A thread that runs for longer after a timeout has gone on to something else. */
#define MAX_RETRY_RUN (300 * NS_PER_US)
/* A holder that yields its lock because of a timeout does so at once. */
#define MAX_YIELD_DELAY NS_PER_MS
/* Not every yield shows in the schedule, so one speaks for this many timeouts. */
#define TIMEOUTS_PER_YIELD 8

static bool was_occupied(const struct timeline *timeline, const struct track *track, uint64_t since,
			 uint64_t now)
{
	return is_occupied(timeline_idle_since(timeline, track, since, now), now - since);
}

/* Unlike a waker, it may have been asleep since its last segment. NULL unless it was occupied. */
static const struct track *known_holder(const struct timeline *timeline,
					const struct retries *retries, uint8_t futex,
					uint64_t since, uint64_t now)
{
	const struct track *holder =
		retries->held_futex == futex ? timeline_track(timeline, retries->holder) : NULL;

	if (!holder ||
	    !(track_runs_on(holder) || is_occupied(now - MIN(now, holder->end), now - since)))
		return NULL;
	return was_occupied(timeline, holder, since, now) ? holder : NULL;
}

/*
 * Who kept the lock while this thread tried for it: the other, or if that had to wait for the same
 * lock, the thread that it waited for. NULL if neither was occupied all along.
 */
static const struct track *find_holder(const struct timeline *timeline, const struct track *track,
				       const struct track *other, uint8_t futex, uint64_t since)
{
	const struct track *holder =
		known_holder(timeline, &other->retries, futex, since, track->end);

	if (holder && holder != track)
		return holder;
	return was_occupied(timeline, other, since, track->end) ? other : NULL;
}

static uint64_t first_try(const struct track *track)
{
	return MAX(track->retries.first, track->first);
}

/* The tries up to the track's last sleep were waits for the holder. */
static void relink(struct track *track, const struct track *holder)
{
	const struct segment began = *track_segment(track, first_try(track));

	for (uint64_t i = first_try(track); i < track->count; i++) {
		struct segment *segment = track_segment(track, i);

		segment->idle_before = began.idle_before;
		if (segment->kind == SLEEP_FUTEX && !segment->waker) {
			segment->waker = holder->serial;
			segment->is_relinked = true;
		}
	}
	track->idle = began.idle_before;
	track->retries.held_futex = track_last(track)->detail;
	track->retries.holder = holder->serial;
	track->retries.since = began.start;
}

/*
 * A holder on another CPU can yield before the thread that timed out has slept again. That shows
 * only in their changed places: the holder now sleeps on that futex, until the other wakes it.
 */
static void note_yield(const struct timeline *timeline, const struct track *track,
		       struct track *waker)
{
	const struct segment *sleep = track_last(track);
	struct retries *theirs = &waker->retries;
	const struct track *holder;

	if (!sleep->detail || sleep->detail != theirs->timeout.futex ||
	    sleep->start < theirs->timeout.end ||
	    sleep->start - theirs->timeout.end > MAX_YIELD_DELAY)
		return;
	holder = find_holder(timeline, waker, track, sleep->detail, theirs->timeout.start);
	if (!holder)
		return;
	theirs->held_futex = sleep->detail;
	theirs->holder = holder->serial;
	theirs->timeouts_left = TIMEOUTS_PER_YIELD;
}

void retries_follow_futex(const struct timeline *timeline, struct track *track, struct track *waker)
{
	const struct segment *sleep = track_last(track);
	struct retries *retries = &track->retries;
	bool timed_out = sleep->via == SLEEP_TIMER, is_retry = retries->futex &&
							       sleep->detail == retries->futex &&
							       retries->run <= MAX_RETRY_RUN;
	const struct track *holder = NULL;
	uint64_t since;

	if (!is_retry)
		retries->first = track->count - 1;
	since = track_segment(track, first_try(track))->start;
	if (waker)
		note_yield(timeline, track, waker);
	if (waker && is_retry) {
		holder = find_holder(timeline, track, waker, sleep->detail, since);
	} else if (timed_out && retries->timeouts_left > 0 &&
		   sleep->detail == retries->held_futex) {
		retries->timeouts_left--;
		holder = known_holder(timeline, retries, sleep->detail, since, track->end);
	}
	if (holder)
		relink(track, holder);

	retries->futex = timed_out && !holder ? sleep->detail : 0;
	retries->run = 0;
	if (timed_out)
		retries->timeout = (struct timeout){sleep->start, track->end, sleep->detail};
}
