/* SPDX-License-Identifier: MIT */
#pragma once

/* The rules that tell a stall from a wait for work. docs/stalls.md has them in words. */

#include "analysis/stalls/habits.h"

enum judgement {
	NO_STALL,
	MAYBE_STALL,
	STALL,
};

/* What the trace says of one sleep. */
struct evidence {
	struct sleep sleep;
	uint64_t length;
	bool uninterruptible;
	bool saw_start, saw_end;
	bool by_thread;      /* a thread ended it, */
	bool waker_occupied; /* which had work all along, */
	bool waker_rests;    /* though it is mostly idle, as a collector is */
	bool is_retry;       /* it ended timed tries for a lock whose holder is known */
	bool in_span;
};

/* Most sleeps are of these kinds, and need no further look. */
static inline bool may_be_stall(enum sleep_kind kind, bool uninterruptible)
{
	return uninterruptible || (kind != SLEEP_SOCKET && kind != SLEEP_POLL &&
				   kind != SLEEP_TIMER && kind != SLEEP_OTHER);
}

/* Whether it held up work, however this thread sleeps otherwise. Such sleeps add up to stalls. */
bool is_plainly_blocked(const struct evidence *evidence, const struct habits *habits);
/* For any other long sleep. The habits should cover the time on both sides of it. */
enum judgement judge_sleep(const struct evidence *evidence, const struct habits *habits);
/* Whether judge_sleep() may yet find a stall in it, once more is known of the thread. */
bool is_worth_judging(const struct evidence *evidence, const struct habits *habits);

bool is_busy_burst(uint64_t length, const struct habits *habits);
