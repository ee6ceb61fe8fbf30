/* SPDX-License-Identifier: MIT */
#pragma once

/*
 * One CPU's waiters, and the causes of their waits.
 *
 * Threads of one cgroup wait for the same reasons, so they share running totals, and a wait's
 * causes are the growth of those. The work for an event therefore does not follow the number of
 * waiters. The totals are brought up to date from a log of what has held the CPU, and only when a
 * waiter comes or goes, because throttling is known only afterwards.
 */

#include <sys/queue.h>

#include "analysis/actor.h"

#define GROUP_BUCKETS 32

struct slice {
	uint64_t start;
	struct actor *actor;
	int64_t blame;    /* that the observers have yet to hear of */
	uint32_t cgroup;  /* the actor's number for it */
	enum cause cause; /* for a waiter whose cgroup is known, and is another */
};

struct queue_place {
	LIST_ENTRY(queue_place) link;
	struct wait_group *group;
	const struct actor *actor;
	uint64_t joined, collected_until;
	uint64_t collected[N_CAUSES]; /* the group's totals when they were last looked at */
};

/* Starts out as zeros, which is an idle CPU. */
struct run_queue {
	struct slice *slices;
	uint32_t n_slices, capacity;
	uint64_t n_dropped; /* from the front of the log */
	LIST_HEAD(, wait_group) groups;
	struct wait_group *buckets[GROUP_BUCKETS], *spare_groups;
	struct throttle *throttles;
	LIST_HEAD(, queue_place) places;
	uint32_t n_waiters, n_realtime; /* the second has the deadline tasks too */
};

struct culprit {
	struct actor *actor;
	uint64_t ns;
};

/* No waiter may be left. It is as new afterwards. */
void run_queue_done(struct run_queue *queue);

/* Tells the observers of all the blame that waiters have collected. */
void run_queue_tell_blame(struct run_queue *queue);

/* These fail only for lack of memory. */
int run_queue_hand_to(struct run_queue *queue, struct actor *actor, uint64_t time);
int run_queue_join(struct run_queue *queue, struct queue_place *place, const struct actor *actor,
		   int16_t priority, uint64_t time);
/* until is UINT64_MAX while it goes on. */
int run_queue_throttle(struct run_queue *queue, struct cgroup_info *cgroup, uint64_t since,
		       uint64_t until, uint64_t now);
/* A thread that runs shows that its cgroups have quota, should the news of that have been lost. */
void run_queue_unthrottle(struct run_queue *queue, const struct actor *actor, uint64_t time);

/* A real-time or deadline waiter is out of budget from now until then, which may be UINT64_MAX. */
void run_queue_hold_back(struct run_queue *queue, const struct queue_place *place, uint64_t until,
			 uint64_t now);
/* The scheduler has chosen that priority, which it would not over a higher policy with a budget. */
void run_queue_note_choice(struct run_queue *queue, int16_t priority, uint64_t now);

/* How long the CPU has been idle, and the waiter not throttled, since it last collected. */
uint64_t run_queue_idle_time(struct run_queue *queue, const struct queue_place *place,
			     uint64_t now);

/*
 * Gives the causes since the last call, up to this time, and returns a bit for each that it has
 * filled in. After a time before the present, the waiter must leave: the blame for the rest has
 * been taken back, as far as the log reaches.
 */
unsigned run_queue_collect(struct run_queue *queue, struct queue_place *place, uint64_t time,
			   uint64_t ret[static N_CAUSES]);
/* After collecting throttled time: the cgroup that was out of quota, borrowed, or NULL. */
struct cgroup_info *run_queue_quota(const struct queue_place *place);
/* After collecting. */
void run_queue_leave(struct run_queue *queue, struct queue_place *place);

/*
 * After collecting: ranks who has held the CPU since the waiter joined, throttled time aside,
 * together with the first count of the list. Returns how many it has left there, borrowed.
 */
size_t run_queue_rank_culprits(const struct run_queue *queue, const struct queue_place *place,
			       struct culprit *list, size_t count, size_t capacity);
