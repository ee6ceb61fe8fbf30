/* SPDX-License-Identifier: MIT */
#pragma once

/*
 * What a stream of events has said so far: who the threads are, and who runs or waits where. It is
 * what lets a file, or a new consumer, start in the middle.
 */

#include "base/id-table.h"
#include "model/batch.h"
#include "model/open-spans.h"

enum __attribute__((packed)) activity {
	ACTIVITY_OFF,     /* asleep, or unknown */
	ACTIVITY_WAITING, /* see sched_state_is_waiting() */
	ACTIVITY_RUNNING,
	ACTIVITY_DEAD,
};

struct thread_slot {
	uint32_t tid;
	uint32_t tag; /* for the state's owner; 0 in a new slot */
	struct thread_info *info;
	uint16_t cpu;
	int16_t priority;
	uint16_t gap_epoch;
	enum activity activity : 2;
	bool woken : 1;         /* it waits because of a wakeup, and not a preemption */
	bool out_of_budget : 1; /* since it began to wait */
	uint8_t sleep_kind : 4; /* see sched_state_sleep() */
	uint8_t futex;
};

struct cpu_slot {
	uint32_t current; /* 0 if idle or in a gap */
	int16_t priority;
	uint16_t soft_interrupt, hard_interrupt; /* those being served, or NO_INTERRUPT */
	bool in_gap;
	enum loss_reason gap_reason;
};

struct sched_state {
	struct id_table threads;
	struct id_table spans; /* see open-spans.h */
	struct topology *topology;
	struct event_batch throttles; /* those that were going on when last heard of */
	uint64_t wall_offset;         /* wall time less boot time; 0 if unknown */
	unsigned missing_categories;
	uint16_t gap_epoch;       /* changes at each edge of a gap, and when switches are lost */
	struct cpu_slot all_cpus; /* for a gap on ALL_CPUS */
	struct cpu_slot cpus[MAX_CPUS];
};

void sched_state_init(struct sched_state *state);
/* Frees what it holds, and leaves it as after sched_state_init(). */
void sched_state_reset(struct sched_state *state);

/* Fails only for lack of memory. */
int sched_state_apply(struct sched_state *state, const struct event *event);

/* Gives the sink the events that lead from nothing to this state. */
int sched_state_replay(const struct sched_state *state, uint64_t time, event_sink_fn sink,
		       void *userdata);

/*
 * These give the sink synthetic events that begin, or end, each open span, or each interrupt that
 * the CPU is serving, in an order that nests.
 */
int sched_state_span_edges(const struct sched_state *state, bool begin, uint64_t time,
			   event_sink_fn sink, void *userdata);
int sched_state_interrupt_edges(const struct sched_state *state, uint16_t cpu, bool begin,
				uint64_t time, event_sink_fn sink, void *userdata);

/* The synthetic switch that takes the current thread off a CPU, in a state that is not known. */
struct event sched_state_vacate(const struct sched_state *state, uint16_t cpu, uint64_t time);

/* Takes ALL_CPUS too. */
static inline const struct cpu_slot *sched_state_cpu(const struct sched_state *state, uint16_t cpu)
{
	return cpu == ALL_CPUS ? &state->all_cpus : &state->cpus[cpu];
}

/* NULL for tid 0. */
static inline struct thread_slot *sched_state_thread(const struct sched_state *state, uint32_t tid)
{
	return id_table_find(&state->threads, tid);
}

/* The process may have been renamed since the thread was described. */
const char *sched_state_process_name(const struct sched_state *state,
				     const struct thread_info *info);

/* On a large host the table outgrows the cache, so loops ask this many events ahead. */
#define THREAD_PREFETCH_DISTANCE 6

static inline void sched_state_prefetch(const struct sched_state *state, uint32_t tid,
					uint32_t other)
{
	id_table_prefetch(&state->threads, tid);
	id_table_prefetch(&state->threads, other);
}

/* Any gap casts doubt on every waiter: it may have been moved into the gap and run there. */
static inline bool sched_state_is_waiting(const struct sched_state *state,
					  const struct thread_slot *thread)
{
	return thread->activity == ACTIVITY_WAITING && thread->gap_epoch == state->gap_epoch &&
	       !state->cpus[thread->cpu].in_gap;
}

/* Why it is asleep, if it is, and if no gap has cast doubt on that. */
static inline struct sleep sched_state_sleep(const struct sched_state *state,
					     const struct thread_slot *thread)
{
	if (thread->activity != ACTIVITY_OFF || thread->gap_epoch != state->gap_epoch ||
	    thread->sleep_kind == SLEEP_UNKNOWN)
		return (struct sleep){};
	return (struct sleep){thread->sleep_kind, thread->futex};
}

static inline void sched_state_place(const struct sched_state *state, struct thread_slot *thread,
				     enum activity activity, uint16_t cpu, int16_t priority)
{
	thread->activity = activity;
	thread->woken = thread->out_of_budget = false;
	thread->sleep_kind = SLEEP_UNKNOWN;
	thread->cpu = cpu;
	thread->priority = priority;
	thread->gap_epoch = state->gap_epoch;
}

/* These two are sched_state_apply() for a caller that has looked the threads up. Idle is NULL. */
static inline void sched_state_wakeup(const struct sched_state *state, const struct event *event,
				      struct thread_slot *thread)
{
	if (!thread)
		return;
	sched_state_place(state, thread, ACTIVITY_WAITING, event->cpu, event->wakeup.priority);
	thread->woken = true;
}

static inline void sched_state_switch(struct sched_state *state, const struct event *event,
				      struct thread_slot *prev, struct thread_slot *next)
{
	static const enum activity activity_after[N_THREAD_STATES] = {
		[THREAD_RUNNABLE] = ACTIVITY_WAITING,
		[THREAD_PREEMPTED] = ACTIVITY_WAITING,
		[THREAD_ZOMBIE] = ACTIVITY_DEAD,
		[THREAD_DEAD] = ACTIVITY_DEAD,
	};

	if (prev) {
		sched_state_place(state, prev, activity_after[event->change.prev_state], event->cpu,
				  event->change.prev_priority);
		prev->sleep_kind = event->change.sleep.kind;
		prev->futex = event->change.sleep.futex;
	}
	if (next)
		sched_state_place(state, next, ACTIVITY_RUNNING, event->cpu,
				  event->change.next_priority);
	state->cpus[event->cpu].current = event->change.next;
	state->cpus[event->cpu].priority = event->change.next_priority;
}
