/* SPDX-License-Identifier: MIT */
#pragma once

/* What a thread, or any set of threads, has spent its time on. */

#include "analysis/histogram.h"
#include "model/sleep.h"

/* Each nanosecond of a wait has the first of these that applies. */
enum cause {
	CAUSE_THROTTLED, /* its cgroup, or one above it, was out of quota on that CPU */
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
	uint64_t causes[N_CAUSES];
	uint64_t reasons[N_REASONS]; /* of both kinds of sleep */
	uint64_t idle_elsewhere;     /* of the wait: while another CPU had nothing to do */
	struct histogram waits;
	uint32_t partial_waits; /* cut by a gap or an end of the trace, and not in the histogram */
	uint32_t migrations[N_DISTANCES];
};

int tally_merge(struct tally *tally, const struct tally *other);
/* Leaves it as zeros. */
void tally_done(struct tally *tally);
uint64_t tally_migrations(const struct tally *tally);

static inline uint64_t tally_sleep(const struct tally *tally)
{
	return tally->time[TIME_SLEEP] + tally->time[TIME_UNINTERRUPTIBLE];
}

enum cause main_cause(const uint64_t causes[static N_CAUSES]);
enum sleep_reason main_reason(const uint64_t reasons[static N_REASONS]);
