/* SPDX-License-Identifier: MIT */
#pragma once

/* A stretch in which a thread had work and did not get through it. Any thread may use one. */

#include "analysis/code.h"
#include "analysis/label.h"
#include "base/clock.h"

/* Shorter stalls are a part of any host's day, and count only if they add up. */
#define NOTABLE_STALL (50 * NS_PER_MS)
/* No shorter wait or sleep is a part of one. */
#define MIN_STALL NS_PER_MS

enum stall_kind {
	STALL_WAITING,
	STALL_BLOCKED,
	STALL_BUSY,
	N_STALL_KINDS,
};

extern const char *const stall_kind_names[N_STALL_KINDS];

/* The thread with the most time on a stall's path. */
struct root {
	struct thread_info *thread; /* NULL if that is the stalled thread's own sleep */
	uint64_t ns;
	enum time_kind state; /* in which it spent most of that, */
	uint8_t reason;       /* as in a step, */
	uint64_t state_ns;    /* and how much; of sleep, only that for this reason */
	uint64_t unknown_ns;  /* in a gap, or too long ago for the timeline */
	bool released;        /* it woke the stalled thread itself */
	struct code code;     /* where it was in that state */
	struct code release;  /* where it ended the sleep */
	uint64_t stolen;      /* of its running */
};

struct stall {
	struct thread_info *thread;
	const char *host; /* as in a holder */
	enum stall_kind kind;
	uint64_t start, wall_start, length; /* the wall time is 0 if it is not known */
	uint64_t held;                      /* the part of the length that it was stalled */
	uint64_t told;                      /* how much of that an earlier checkpoint has told */
	uint32_t count, count_told;         /* of its waits or sleeps */
	bool partial;                       /* it began or went on unseen */
	bool goes_on;                       /* a checkpoint tells of it, and it will come again */
	bool is_doubtful;                   /* it may as well have been a wait for work */
	struct root root;
	struct code code; /* where it slept, or was busy */

	/* Waiting. */
	enum cause cause;
	struct holder culprit;     /* the main one, if its ns, which is an estimate, is not 0 */
	struct cgroup_info *quota; /* whose quota throttled it, or NULL */
	/* Blocked. */
	enum sleep_reason reason;
	bool for_reply;
	/* Busy. */
	uint64_t usual; /* what nine in ten of its runs stay below */
	uint64_t stolen;
	struct thread_info *caller; /* whose request it was serving, or NULL */
};

/* The copy ends with stall_done(). */
struct stall stall_copy(const struct stall *stall);
void stall_done(struct stall *stall);

/* A cause or a reason. NULL for a thread that was busy. */
const char *stall_reason_name(const struct stall *stall);

/* web (7) in web.service was blocked for 250ms (futex) behind flusher (9) in web.service */
struct label stall_label(const struct stall *stall);

/* Who else held it up: who ran instead, or the root. Its ns is 0 if nobody did. It is borrowed. */
struct holder stall_culprit(const struct stall *stall);

/* " and others" for a thread that waited mostly behind others than its culprit. Otherwise empty. */
const char *stall_others_suffix(const struct stall *stall);

/* A waiting or busy thread is its own root. */
static inline struct root stall_own_root(const struct stall *stall)
{
	return (struct root){stall->thread,
			     stall->held,
			     stall->kind == STALL_BUSY ? TIME_RUN : TIME_WAIT,
			     stall->cause,
			     stall->held,
			     .code = stall->code,
			     .stolen = stall->stolen};
}

/* For choosing which to keep: a notable one, then one that is in doubt, then a minor one. */
static inline uint64_t stall_rank(const struct stall *stall)
{
	return stall->is_doubtful             ? NOTABLE_STALL + stall->held / NS_PER_MS
	       : stall->held >= NOTABLE_STALL ? stall->held + NS_PER_HOUR
					      : stall->held;
}

/* The sums of some stalls. It starts out as zeros. */
struct stall_totals {
	uint64_t held[N_STALL_KINDS];
	uint64_t blocked[N_REASONS], sleeps[N_REASONS]; /* the time and the count of that kind */
};

/* Adds the part that has not been told before. */
void stall_totals_add(struct stall_totals *totals, const struct stall *stall);
void stall_totals_merge(struct stall_totals *totals, const struct stall_totals *other);
/* Makes each sum at least the other's. */
void stall_totals_raise(struct stall_totals *totals, const struct stall_totals *other);

static inline uint64_t stall_end(const struct stall *stall)
{
	return stall->start + stall->length;
}
