/* SPDX-License-Identifier: MIT */
#pragma once

/* The inside of the analysis, for the files that make it up. */

#include <errno.h>

#include "analysis/analysis.h"
#include "base/first-error.h"
#include "base/id-table.h"

#define FIRST_FAIR_PRIORITY 100

struct waiter {
	struct wait wait;
	struct queue_place place;
	struct run_queue *queue;
	bool realtime;
	uint64_t any_idle; /* the load's, when last collected */
	size_t n_earlier;  /* culprits from the queues that it has left */
	struct culprit earlier[MAX_CULPRITS];
	struct waiter *next_spare;
};

struct thread {
	uint32_t tid;
	uint16_t cpu; /* while it runs */
	enum time_kind state;
	struct actor *actor;
	uint64_t since; /* its time is tallied up to here */
	union {
		struct waiter *waiter;
		uint64_t gap_time; /* for a sleeper: the total as of since */
	};
};

struct cpu {
	bool online, in_gap, counted;       /* the last is whether it is in the load */
	struct actor *thread, *soft, *hard; /* borrowed */
	uint64_t since;                     /* when the thread got it */
	struct run_queue queue;
	const struct cpu_place *place;
	struct cpu_figures figures;
};

struct analysis {
	struct observer observer;
	struct cast cast;
	int error;
	bool started;
	uint64_t start, time;
	struct overview overview;
	struct load load;
	struct topology *topology;

	unsigned n_gaps;
	bool all_in_gap;
	uint64_t gap_time, gap_start, last_gap_end; /* gap_time is without the present gap */
	uint64_t reported_time, reported_gap_time;  /* how far the overview has got */

	struct wait blank_wait; /* copying it is faster than clearing one */
	struct id_table threads;
	struct waiter *spare_waiters;
	struct actor *interrupts[2][MAX_INTERRUPT_NAMES];
	struct cpu cpus[MAX_CPUS];
};

/* Goes through the tallies that the actor's doings on that CPU count in. */
#define FOREACH_TALLY(tally, actor, cpu) \
	for (struct tally * \
		     all_[] = {(actor)->own_tally, (actor)->cgroup_tally, &(cpu)->figures.tally}, \
		     **at_ = all_, *(tally); \
	     at_ < all_ + 3 && ((tally) = *at_); at_++)

static inline struct thread *find_thread(const struct analysis *analysis, uint32_t tid)
{
	return id_table_find(&analysis->threads, tid);
}

static inline uint64_t gap_time(const struct analysis *analysis)
{
	return analysis->gap_time + (analysis->n_gaps ? analysis->time - analysis->gap_start : 0);
}

/* waiting.c. Around these two, the caller counts the CPU out of the load and in again. */

/* NULL during any gap: the thread may be moved into it and run there, so no wait is certain. */
struct wait *begin_wait(struct analysis *analysis, struct thread *thread, uint16_t cpu,
			int16_t priority);
/* Leaves the thread's state unknown from that time, which is the present unless it is in doubt. */
void end_wait(struct analysis *analysis, struct thread *thread, uint64_t time, bool partial);

/* end_wait(), with the counting. */
void cut_wait(struct analysis *analysis, struct thread *thread, uint64_t time, bool partial);
/* For one that ended unseen, at any time. What has not been tallied of it becomes unknown. */
void discard_wait(struct analysis *analysis, struct thread *thread);
/* To another CPU, or with another actor for the thread. */
void requeue(struct analysis *analysis, struct thread *thread, uint16_t number,
	     struct actor *actor);
void tally_wait_so_far(struct analysis *analysis, struct thread *thread);

/* threads.c */

void take_thread(struct analysis *analysis, struct thread_info *info);
/* Ends a run or a wait that no event has ended. */
void lose_sight(struct analysis *analysis, struct thread *thread);
void remove_thread(struct analysis *analysis, struct thread *thread);
void end_all_threads(struct analysis *analysis);
void cut_all_waits(struct analysis *analysis);

/* scheduling.c */

void take_switch(struct analysis *analysis, const struct event *event);
void take_wakeup(struct analysis *analysis, const struct event *event);
void take_migration(struct analysis *analysis, const struct event *event);
void take_interrupt(struct analysis *analysis, const struct event *event);
void take_throttle(struct analysis *analysis, const struct event *event);

/* analysis.c */

void set_online(struct analysis *analysis, unsigned number, bool online);

static inline void count_out(struct analysis *analysis, const struct cpu *cpu)
{
	if (likely(cpu->counted))
		load_count(&analysis->load, -1, cpu->thread, cpu->queue.n_waiters);
}

static inline void count_in(struct analysis *analysis, const struct cpu *cpu)
{
	if (likely(cpu->counted))
		load_count(&analysis->load, 1, cpu->thread, cpu->queue.n_waiters);
}

/* A CPU is in use a moment before the topology says so. */
static inline struct cpu *use_cpu(struct analysis *analysis, unsigned number)
{
	if (unlikely(!analysis->cpus[number].online))
		set_online(analysis, number, true);
	return &analysis->cpus[number];
}

static inline void log_holder(struct analysis *analysis, struct cpu *cpu)
{
	struct actor *interrupt = cpu->hard ?: cpu->soft;

	record_error(analysis,
		     run_queue_hand_to(&cpu->queue, interrupt ?: cpu->thread, analysis->time));
}

static inline void put_on_cpu(struct analysis *analysis, struct cpu *cpu, struct actor *actor)
{
	cpu->figures.busy += cpu->thread ? analysis->time - cpu->since : 0;
	cpu->thread = actor;
	cpu->since = analysis->time;
	log_holder(analysis, cpu);
}

/* Tallies the time up to now of a thread that is not waiting. A sleeper may have run in a gap. */
static inline void pass_time(struct analysis *analysis, struct thread *thread)
{
	uint64_t ns = analysis->time - thread->since, unknown = 0;
	const struct actor *actor = thread->actor;

	thread->since = analysis->time;
	if (thread->state == TIME_SLEEP || thread->state == TIME_UNINTERRUPTIBLE) {
		unknown = gap_time(analysis) - thread->gap_time;
		thread->gap_time += unknown;
	}
	if (!actor->own_tally)
		return;
	actor->own_tally->time[thread->state] += ns - unknown;
	actor->cgroup_tally->time[thread->state] += ns - unknown;
	if (thread->state == TIME_RUN)
		analysis->cpus[thread->cpu].figures.tally.time[TIME_RUN] += ns;
	if (unlikely(unknown)) {
		actor->own_tally->time[TIME_UNKNOWN] += unknown;
		actor->cgroup_tally->time[TIME_UNKNOWN] += unknown;
	}
}
