/* SPDX-License-Identifier: MIT */
#pragma once

/* What a thread, or any set of threads, has spent its time on. */

#include "analysis/histogram.h"
#include "model/sleep.h"
#include "model/thread-info.h"

/* Each nanosecond of a wait has the first of these that applies. */
enum __attribute__((packed)) cause {
	CAUSE_THROTTLED, /* a cgroup was out of quota on that CPU, or its policy out of budget */
	CAUSE_IRQ,       /* its CPU served interrupts */
	CAUSE_IDLE,      /* its CPU was idle, or leaving idle */
	CAUSE_KERNEL,    /* its CPU ran a kernel thread */
	CAUSE_UNKNOWN,   /* its CPU ran another thread, and the cgroup of either is not known */
	CAUSE_OWN,       /* its CPU ran another thread of the same cgroup */
	CAUSE_NEIGHBOUR, /* its CPU ran a thread of another cgroup */
	N_CAUSES,
};

enum __attribute__((packed)) time_kind {
	TIME_RUN,
	TIME_WAIT,
	TIME_SLEEP,
	TIME_UNINTERRUPTIBLE,
	TIME_UNKNOWN,
	N_TIME_KINDS,
};

/* The least that a migration's two CPUs have in common. */
enum distance {
	WITHIN_CORE,
	WITHIN_CACHE,
	WITHIN_NODE,
	ACROSS_NODES,
	DISTANCE_UNKNOWN,
	N_DISTANCES,
};

extern const char *const cause_names[N_CAUSES];
extern const char *const distance_names[N_DISTANCES];

/* Starts out as zeros. */
struct tally {
	uint64_t time[N_TIME_KINDS];
	uint64_t switches, wakeups;
	uint64_t idle_elsewhere; /* of the wait: while another CPU had nothing to do */
	uint64_t causes[N_CAUSES];
	struct histogram waits;
	uint64_t reasons[N_REASONS]; /* of both kinds of sleep */
	uint64_t migrations[N_DISTANCES];
	uint64_t partial_waits; /* cut by a gap or an end of the trace, and not in the histogram */
	uint64_t longest_partial; /* of those; summaries lack it */
};

/* The sleep of 20,000 threads is past UINT64_MAX in 11 days. A sum of times stays there. */
static inline uint64_t add_times_up(uint64_t a, uint64_t b)
{
	return a + MIN(b, UINT64_MAX - a);
}

int tally_merge(struct tally *tally, const struct tally *other);
/* Leaves it as zeros. */
void tally_done(struct tally *tally);
uint64_t tally_migrations(const struct tally *tally);

static inline uint64_t tally_sleep(const struct tally *tally)
{
	return add_times_up(tally->time[TIME_SLEEP], tally->time[TIME_UNINTERRUPTIBLE]);
}

static inline uint64_t tally_active(const struct tally *tally)
{
	return tally->time[TIME_RUN] + tally->time[TIME_WAIT];
}

/* One that is named only as a waker, after its death, has done nothing. Nor has one that only
 * slept. */
static inline bool tally_is_blank(const struct tally *tally)
{
	return tally->switches == 0 && tally->wakeups == 0 && tally->time[TIME_RUN] == 0 &&
	       tally->time[TIME_WAIT] == 0 && tally->time[TIME_UNKNOWN] == 0;
}

/*
 * Elects the quota with the majority of the throttled time, in one pass. *leader is a reference.
 * NULL stands for a real-time or deadline budget.
 */
void quota_vote(struct cgroup_info **leader, uint64_t *lead, struct cgroup_info *quota,
		uint64_t ns);

enum cause main_cause(const uint64_t causes[static N_CAUSES]);
enum sleep_reason main_reason(const uint64_t reasons[static N_REASONS]);
