/* SPDX-License-Identifier: MIT */

/* How switches, wakeups and migrations change the analysis. */

#include <string.h>

#include "analysis/engine.h"
#include "base/clock.h"
#include "model/categories.h"

/* A lost record or an exec also hides a switch, but then the process's next one is reported. */
static inline void track_unreported(struct analysis *analysis, const struct thread *thread,
				    const struct event *event)
{
	uint32_t pid = thread->actor->pid, *process;

	if (event->change.prev_state == THREAD_STATE_UNKNOWN)
		record_error(analysis, id_table_ensure(&analysis->unreported, pid) ? 0 : -ENOMEM);
	else if (!event->synthetic && (process = id_table_find(&analysis->unreported, pid)))
		id_table_remove(&analysis->unreported, process);
}

static inline void switch_out(struct analysis *analysis, struct cpu *cpu, struct thread *thread,
			      const struct event *event)
{
	enum thread_state state = event->change.prev_state;
	struct wait *wait;

	/* The recorder did not see it leave, so it may have done so at any time. */
	if (unlikely(state == THREAD_STATE_UNKNOWN)) {
		thread->state = TIME_UNKNOWN;
		cpu->last_unreported = analysis->time;
	}
	if (unlikely(state == THREAD_STATE_UNKNOWN || analysis->unreported.count > 0))
		track_unreported(analysis, thread, event);
	tell_interval(analysis, thread, analysis->time, event);

	if (thread_state_is_runnable(state)) {
		wait = begin_wait(analysis, thread, event->cpu, event->change.prev_priority);
		if (likely(wait))
			wait->preempted = true;
	} else if (unlikely(state == THREAD_STATE_UNKNOWN || analysis->n_gaps > 0)) {
		thread->state = TIME_UNKNOWN;
	} else {
		thread->state = state == THREAD_UNINTERRUPTIBLE ? TIME_UNINTERRUPTIBLE : TIME_SLEEP;
		thread->sleep = event->change.sleep;
	}
}

/* For a thread that gets a CPU without having waited for it, as far as is known. */
static void arrive_unexpected(struct analysis *analysis, struct thread *thread,
			      const struct cpu *cpu, bool synthetic)
{
	/* A synthetic switch only says that it got there at some time in the last slice. */
	if (thread->state == TIME_WAIT && synthetic && wait_is_on_vacated_cpu(analysis, thread))
		discard_wait(analysis, thread);
	else if (thread->state == TIME_WAIT)
		cut_wait(analysis, thread, synthetic ? cpu->since : analysis->time, synthetic);
	thread->state = TIME_UNKNOWN;
	tell_interval(analysis, thread, analysis->time, NULL);
}

/* Another program's file may put a wakeup before the thread is really on its queue. */
static void note_choice(struct analysis *analysis, struct cpu *cpu, int16_t priority)
{
	/* The kernel's stopper threads seem real-time, but come before any policy. */
	bool may_be_stopper = cpu->thread && cpu->thread->kernel && priority == 0;

	if (analysis->lasting_categories & CATEGORY_THROTTLING && !may_be_stopper)
		run_queue_note_choice(&cpu->queue, priority, analysis->time);
}

void take_switch(struct analysis *analysis, const struct event *event)
{
	struct thread *prev = find_thread(analysis, event->change.prev);
	struct thread *next = find_thread(analysis, event->change.next);
	struct cpu *cpu = use_cpu(analysis, event->cpu);
	bool expected = next && next->state == TIME_WAIT && next->waiter->wait.cpu == event->cpu &&
			!event->synthetic;

	if (next && unlikely(!expected))
		arrive_unexpected(analysis, next, cpu, event->synthetic);

	count_out(analysis, cpu);
	if (expected)
		end_wait(analysis, next, analysis->time, false);
	if (next) {
		next->state = TIME_RUN;
		next->cpu = event->cpu;
		next->actor->has_run = true;
		next->actor->realtime = event->change.next_priority < FIRST_FAIR_PRIORITY;
		if (unlikely(cpu->queue.throttles) && !next->actor->realtime)
			run_queue_unthrottle(&cpu->queue, next->actor, analysis->time);
	}
	cpu->soft = cpu->hard = NULL;
	put_on_cpu(analysis, cpu, next ? next->actor : NULL);
	if (prev)
		switch_out(analysis, cpu, prev, event);
	count_in(analysis, cpu);
	if (unlikely(cpu->queue.n_realtime > 0) && !event->synthetic)
		note_choice(analysis, cpu, event->change.next_priority);

	if (prev && unlikely(thread_state_is_final(event->change.prev_state)))
		remove_thread(analysis, prev);
}

void take_wakeup(struct analysis *analysis, const struct event *event)
{
	struct thread *thread = find_thread(analysis, event->wakeup.tid);
	const struct thread *waker = find_thread(analysis, event->wakeup.waker);
	struct cpu *cpu = use_cpu(analysis, event->cpu);
	struct wait *wait;

	analysis->overview.has_wakeups |= !event->synthetic & !analysis->always_in_gap;
	if (unlikely(!thread))
		return;
	/* It has run since its last wakeup, and nothing says when. */
	if (unlikely(thread->state == TIME_WAIT))
		discard_wait(analysis, thread);
	/* Being forked is not sleep. */
	if (unlikely(event->wakeup.new_thread)) {
		thread->since = analysis->time;
		thread->state = TIME_UNKNOWN;
	}
	tell_until_woken(analysis, thread, analysis->time, event, waker ? waker->actor : NULL);

	count_out(analysis, cpu);
	wait = begin_wait(analysis, thread, event->cpu, event->wakeup.priority);
	count_in(analysis, cpu);
	if (unlikely(!wait))
		return;
	wait->partial = event->synthetic;
	wait->waker_kind = event->wakeup.waker_kind;
	wait->waker = waker && thread->actor->wants_culprits ? actor_ref(waker->actor) : NULL;
}

static enum distance distance_between(const struct cpu_place *a, const struct cpu_place *b)
{
	if (!a || !b)
		return DISTANCE_UNKNOWN;
	if (a->numa_node != b->numa_node)
		return ACROSS_NODES;
	if (cpus_share_core(a, b))
		return WITHIN_CORE;
	return a->llc == b->llc && a->llc != TOPOLOGY_UNKNOWN ? WITHIN_CACHE : WITHIN_NODE;
}

void take_migration(struct analysis *analysis, const struct event *event)
{
	struct thread *thread = find_thread(analysis, event->migration.tid);
	struct cpu *to = use_cpu(analysis, event->cpu);

	analysis->overview.has_migrations = true;
	if (!thread)
		return;
	NOTIFY(analysis, thread->actor, on_migration, event->cpu,
	       distance_between(analysis->cpus[event->migration.from].place, to->place));
	if (thread->state != TIME_WAIT)
		return;
	/* One that has run unseen and slept is moved just before the wakeup that shows it. */
	if (unlikely(analysis->unreported.count > 0) &&
	    wait_certain_until(analysis, thread) == thread->since && thread->since < analysis->time)
		discard_wait(analysis, thread);
	else if (unlikely(!to->online))
		cut_run_or_wait(analysis, thread);
	else
		requeue(analysis, thread, event->cpu, thread->actor);
}

void take_interrupt(struct analysis *analysis, const struct event *event)
{
	struct actor **actor = &analysis->interrupts[event->interrupt.soft][event->interrupt.name];
	struct cpu *cpu = use_cpu(analysis, event->cpu);

	if (unlikely(!*actor))
		record_error(analysis,
			     actor_for_interrupt(&analysis->registry, event->interrupt.name,
						 event->interrupt.soft, actor));
	*(event->interrupt.soft ? &cpu->soft : &cpu->hard) =
		event->interrupt.begins ? *actor : NULL;
	log_holder(analysis, cpu);
}

static uint64_t microseconds_ago(const struct analysis *analysis, uint32_t count)
{
	return analysis->time - MIN(analysis->time, count * NS_PER_US);
}

void take_throttle(struct analysis *analysis, const struct event *event)
{
	uint32_t ended = event->throttle.ended_us_ago;

	if (strcmp(event->throttle.cgroup->path, "/") == 0) {
		analysis->overview.categories &= ~CATEGORY_THROTTLING;
		return;
	}
	record_error(
		analysis,
		run_queue_throttle(&use_cpu(analysis, event->cpu)->queue, event->throttle.cgroup,
				   microseconds_ago(analysis, event->throttle.began_us_ago),
				   ended == STILL_THROTTLED ? UINT64_MAX
							    : microseconds_ago(analysis, ended),
				   analysis->time));
}

void take_budget(struct analysis *analysis, const struct event *event)
{
	const struct thread *thread = find_thread(analysis, event->budget.tid);
	uint32_t ends_in = event->budget.ends_in_us;

	if (thread && thread->state == TIME_WAIT)
		run_queue_hold_back(thread->waiter->queue, &thread->waiter->place,
				    ends_in == STILL_THROTTLED
					    ? UINT64_MAX
					    : add_times_up(analysis->time, ends_in * NS_PER_US),
				    analysis->time);
}
