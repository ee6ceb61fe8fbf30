/* SPDX-License-Identifier: MIT */

#include "analysis/stalls/judge.h"

#include "base/clock.h"
#include "base/macros.h"

/* A healthy disk answers sooner, and a thread that it keeps up with is not held up. */
#define MIN_DISK_SLEEP (2 * NS_PER_MS)
/* A sleep is rare if the thread has this many others for each that is like it. */
#define RARITY 10
/* What has come more often than this is a part of a steady job. */
#define MAX_INCIDENTS 3
#define BUSY_FACTOR 20

static bool is_rare(const struct evidence *evidence, const struct habits *habits)
{
	unsigned alike = place_sleeps_like(habits_place(habits, evidence->sleep), evidence->length);

	return MAX(alike, 1U) * RARITY <= habits->n_sleeps;
}

/* Whether this is where the thread waits for work, by its idle time or by its count of sleeps. */
static bool is_usual_place(const struct evidence *evidence, const struct habits *habits)
{
	const struct place *place = habits_place(habits, evidence->sleep);

	return habits_idles_at(habits, place) || place->count > habits->n_sleeps / 2;
}

/* An idle pool with a timeout tries again too, but has nowhere else to wait for work. */
static bool is_retried_lock(const struct place *place, const struct habits *habits)
{
	return !habits_idles_at(habits, place) &&
	       (habits->n_sleeps - place->count >= RARITY || habits->run >= habits->asleep / 2);
}

bool is_plainly_blocked(const struct evidence *evidence, const struct habits *habits)
{
	const struct place *place = habits_place(habits, evidence->sleep);
	enum sleep_kind kind = evidence->sleep.kind;

	if (sleep_holds_up_work(kind, evidence->uninterruptible))
		return kind != SLEEP_DISK || evidence->length >= MIN_DISK_SLEEP;
	/* Some pools queue on a lock whose holder waits for work. */
	if (kind == SLEEP_MUTEX || kind == SLEEP_LOCK)
		return evidence->saw_end ? evidence->waker_occupied
					 : evidence->saw_start && !habits_idles_at(habits, place);
	return kind == SLEEP_FUTEX && evidence->waker_occupied &&
	       (place->is_contended || (evidence->is_retry && is_retried_lock(place, habits)));
}

/* A thread that mostly runs was held by one that mostly rests, as a collector holds a worker. */
static bool is_pause_of_busy_thread(const struct evidence *evidence, const struct habits *habits)
{
	return evidence->waker_occupied && evidence->waker_rests && habits->run >= habits->asleep &&
	       place_sleeps_like(habits_place(habits, evidence->sleep), evidence->length) <=
		       MAX_INCIDENTS;
}

static enum judgement judge_futex(const struct evidence *evidence, const struct habits *habits)
{
	bool is_usual = is_usual_place(evidence, habits);

	if (is_pause_of_busy_thread(evidence, habits))
		return STALL;
	if (!is_rare(evidence, habits))
		return NO_STALL;
	if (evidence->waker_occupied)
		return is_usual ? MAYBE_STALL : STALL;
	return is_usual ? NO_STALL : MAYBE_STALL;
}

/* A subscriber reads from a server to wait for work. A thread that serves others seldom does. */
static enum judgement judge_reply(const struct evidence *evidence, const struct habits *habits)
{
	if (evidence->waker_occupied)
		return STALL;
	if (!is_rare(evidence, habits))
		return NO_STALL;
	return habits_place(habits, (struct sleep){SLEEP_SOCKET})->count >= RARITY ? STALL
										   : MAYBE_STALL;
}

static enum judgement judge_by_kind(const struct evidence *evidence, const struct habits *habits)
{
	switch (evidence->sleep.kind) {
	case SLEEP_FUTEX:
		return judge_futex(evidence, habits);
	case SLEEP_REPLY:
		return judge_reply(evidence, habits);
	case SLEEP_MUTEX:
	case SLEEP_LOCK:
		if (!evidence->saw_end && !evidence->saw_start)
			return MAYBE_STALL;
		return is_rare(evidence, habits) && !is_usual_place(evidence, habits) ? STALL
										      : NO_STALL;
	case SLEEP_SOCKET_FULL:
	case SLEEP_PIPE_FULL:
		return is_rare(evidence, habits)   ? STALL
		       : habits->n_sleeps < RARITY ? MAYBE_STALL
						   : NO_STALL;
	case SLEEP_CHILD:
	case SLEEP_PIPE:
		return is_rare(evidence, habits) && !is_usual_place(evidence, habits) ? STALL
										      : NO_STALL;
	case SLEEP_UNKNOWN:
		return is_rare(evidence, habits) ? MAYBE_STALL : NO_STALL;
	case SLEEP_SOCKET:
	case SLEEP_POLL:
	case SLEEP_TIMER:
	case SLEEP_OTHER:
	case SLEEP_MEMORY: /* these three are plain */
	case SLEEP_DISK:
	case SLEEP_STOPPED:
	case N_SLEEP_KINDS:
		break;
	}
	return NO_STALL;
}

enum judgement judge_sleep(const struct evidence *evidence, const struct habits *habits)
{
	enum judgement judgement = judge_by_kind(evidence, habits);

	return judgement == MAYBE_STALL && evidence->in_span ? STALL : judgement;
}

bool is_worth_judging(const struct evidence *evidence, const struct habits *habits)
{
	enum sleep_kind kind = evidence->sleep.kind;
	bool needs_occupied_waker =
		kind == SLEEP_CHILD || kind == SLEEP_PIPE || kind == SLEEP_UNKNOWN;
	bool is_possible = kind == SLEEP_FUTEX ? evidence->by_thread
					       : !needs_occupied_waker || evidence->waker_occupied;

	return is_possible && (place_sleeps_like(habits_place(habits, evidence->sleep),
						 evidence->length) <= MAX_INCIDENTS ||
			       judge_sleep(evidence, habits) != NO_STALL);
}

bool is_busy_burst(uint64_t length, const struct habits *habits)
{
	return length / BUSY_FACTOR >= habits_usual_burst(habits);
}
