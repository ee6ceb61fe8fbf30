/* SPDX-License-Identifier: MIT */
#pragma once

/* The inside of the analysis. Each of its files calls only those that come before it here. */

#include "analysis/analysis.h"
#include "base/first-error.h"
#include "base/id-table.h"
#include "model/cpu-mask.h"

struct waiter {
	struct wait wait;
	struct queue_place place;
	struct run_queue *queue;
	int16_t priority;
	uint64_t any_idle; /* the load's, when last collected */
	size_t n_earlier;  /* culprits from the queues that it has left */
	struct culprit earlier[MAX_CULPRITS];
	struct waiter *next_spare;
};

struct thread {
	uint32_t tid;
	union {
		uint16_t cpu;       /* while it runs */
		struct sleep sleep; /* while it sleeps */
	};
	enum time_kind state;
	bool undescribed : 1;               /* since a gap on all CPUs */
	enum time_kind state_after_gap : 7; /* a sleep goes on after a suspend; otherwise unknown */
	struct actor *actor;
	uint64_t since; /* the observers have been told of its time up to here */
	struct waiter *waiter;
};

struct cpu {
	bool online, in_gap, counted;       /* the last is whether it is in the load */
	struct actor *thread, *soft, *hard; /* borrowed */
	uint64_t since;                     /* when the thread got it */
	uint64_t busy_until;                /* its busy time is counted up to here */
	uint64_t last_unreported; /* when a slice last turned out to have ended unreported */
	struct run_queue queue;
	const struct cpu_place *place;
	uint64_t last_steal;
	struct cpu_figures figures;
};

struct analysis {
	struct registry registry;
	int error;
	bool started;
	uint64_t time;
	struct overview overview;
	unsigned lasting_categories; /* the overview's, but for losses since its figures began */
	struct load load;
	struct topology *topology;

	unsigned n_gaps;
	bool all_in_gap, has_undescribed;
	bool always_in_gap;              /* as part of a schedule is */
	struct cpu_mask unrecorded_cpus; /* which are never online */
	bool sleepers_unknown; /* there has been a gap in which a sleeper may have run and exited */
	uint64_t gap_time, gap_start;              /* gap_time is without the present gap */
	uint64_t first_gap_start, last_gap_end;    /* UINT64_MAX and 0 before any */
	uint64_t reported_time, reported_gap_time; /* how far the overview has got */

	struct wait blank_wait; /* copying it is faster than clearing one */
	struct id_table threads;
	struct id_table unreported; /* processes that last left a CPU with no switch to say so */
	struct waiter *spare_waiters;
	struct actor *interrupts[2][MAX_INTERRUPT_NAMES];
	struct cpu cpus[MAX_CPUS];
};

/* Calls that function of each observer that has selected the actor. */
#define NOTIFY(analysis, actor, function, ...) \
	({ \
		const struct observer *observer_ = (analysis)->registry.observers; \
		for (size_t i_ = 0; i_ < (analysis)->registry.n_observers; i_++, observer_++) \
			if (observer_->function && (actor)->views[i_].selected) \
				record_error(analysis, observer_->function(observer_->userdata, \
									   &(actor)->views[i_], \
									   __VA_ARGS__)); \
	})

static inline struct thread *find_thread(const struct analysis *analysis, uint32_t tid)
{
	return id_table_find(&analysis->threads, tid);
}

/* A change to a CPU's thread or waiters goes between these two, which keep the load up to date. */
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

/* Call it after a gap's edge too, since the load leaves out a CPU that is in a gap. */
static inline void set_online(struct analysis *analysis, unsigned number, bool online)
{
	struct cpu *cpu = &analysis->cpus[number];

	analysis->overview.n_cpus = MAX(analysis->overview.n_cpus, number + 1);
	online &= !cpu_mask_has(&analysis->unrecorded_cpus, number);
	cpu->figures.seen |= online;
	cpu->online = online;
	count_out(analysis, cpu);
	cpu->counted = online && !cpu->in_gap && !analysis->all_in_gap;
	count_in(analysis, cpu);
}

/* A CPU is in use a moment before the topology says so. */
static inline struct cpu *use_cpu(struct analysis *analysis, unsigned number)
{
	if (unlikely(!analysis->cpus[number].online))
		set_online(analysis, number, true);
	return &analysis->cpus[number];
}

static inline void count_busy_time(const struct analysis *analysis, struct cpu *cpu)
{
	cpu->figures.busy += cpu->thread ? analysis->time - cpu->busy_until : 0;
	cpu->busy_until = analysis->time;
}

static inline void log_holder(struct analysis *analysis, struct cpu *cpu)
{
	record_error(analysis, run_queue_hand_to(&cpu->queue, cpu->hard ?: cpu->soft ?: cpu->thread, analysis->time));
}

static inline void put_on_cpu(struct analysis *analysis, struct cpu *cpu, struct actor *actor)
{
	count_busy_time(analysis, cpu);
	cpu->thread = actor;
	cpu->since = analysis->time;
	log_holder(analysis, cpu);
}

/* tell_interval() for a wakeup. */
static ALWAYS_INLINE void tell_until_woken(struct analysis *analysis, struct thread *thread,
					   uint64_t until, const struct event *end,
					   struct actor *waker)
{
	const struct interval interval = {thread->actor, thread->since, until - thread->since,
					  thread->state, {thread->cpu}, end,
					  waker};

	thread->since = until;
	if (interval.length == 0 && !end)
		return;
	if (interval.kind == TIME_RUN)
		NOTIFY(analysis, interval.actor, on_run, &interval);
	else if (likely(interval.kind != TIME_UNKNOWN))
		NOTIFY(analysis, interval.actor, on_sleep, &interval);
	else
		NOTIFY(analysis, interval.actor, on_unknown, &interval);
}

/* Tells of the time of a thread that is not waiting. end is the event that ends it, or NULL. */
static ALWAYS_INLINE void tell_interval(struct analysis *analysis, struct thread *thread,
					uint64_t until, const struct event *end)
{
	tell_until_woken(analysis, thread, until, end, NULL);
}

/* waiting.c. Around the first two, the caller counts the CPU out of the load and in again. */

/*
 * NULL on a CPU that was not recorded, and during any gap: the thread may be moved into it and run
 * there, so no wait is certain.
 */
struct wait *begin_wait(struct analysis *analysis, struct thread *thread, uint16_t cpu,
			int16_t priority);
/* Leaves the thread's state unknown from that time, which is the present unless it is in doubt. */
void end_wait(struct analysis *analysis, struct thread *thread, uint64_t time, bool partial);
/* end_wait(), between count_out() and count_in(). */
void cut_wait(struct analysis *analysis, struct thread *thread, uint64_t time, bool partial);
/* For a wait that the thread has left unreported. No observer hears of its end. */
void discard_wait(struct analysis *analysis, struct thread *thread);
/* Whether its CPU only seems idle, since the thread there has turned up on another. */
bool wait_is_on_vacated_cpu(struct analysis *analysis, const struct thread *thread);
/* For a wait that no switch has ended: up to when the trace vouches for it. */
uint64_t wait_certain_until(struct analysis *analysis, const struct thread *thread);
/* To another CPU, or with another actor for the thread. */
void requeue(struct analysis *analysis, struct thread *thread, uint16_t number,
	     struct actor *actor);
/* Tells of its time so far, whatever its state, but not of a wait that is in doubt. */
void bring_up_to_date(struct analysis *analysis, struct thread *thread);
/* bring_up_to_date(), after which the observers hear of a wait that goes on. */
void tell_of_progress(struct analysis *analysis, struct thread *thread);

/* threads.c */
void take_thread(struct analysis *analysis, const struct event *event);
/* Ends a run or a wait that no event has ended. */
void cut_run_or_wait(struct analysis *analysis, struct thread *thread);
void remove_thread(struct analysis *analysis, struct thread *thread);
void end_all_threads(struct analysis *analysis);
void cut_all_waits(struct analysis *analysis);

/* scheduling.c */
void take_switch(struct analysis *analysis, const struct event *event);
void take_wakeup(struct analysis *analysis, const struct event *event);
void take_migration(struct analysis *analysis, const struct event *event);
void take_interrupt(struct analysis *analysis, const struct event *event);
void take_throttle(struct analysis *analysis, const struct event *event);
void take_budget(struct analysis *analysis, const struct event *event);

/* readings.c */
void take_stack(struct analysis *analysis, const struct event *event);
void take_steal(struct analysis *analysis, const struct event *event);
void take_frequency(struct analysis *analysis, const struct event *event);
