/* SPDX-License-Identifier: MIT */

/* What the scheduler's own events do. */

#include <string.h>

#include "analysis/engine.h"
#include "base/clock.h"
#include "model/categories.h"

static inline void switch_out(struct analysis *analysis, struct cpu *cpu, struct thread *thread,
			      const struct event *event)
{
	enum thread_state state = event->change.prev_state;
	struct wait *wait;

	/* The recorder did not see it leave, so it may have done so at any time. */
	if (unlikely(state == THREAD_STATE_UNKNOWN))
		thread->state = TIME_UNKNOWN;
	pass_time(analysis, thread);
	FOREACH_TALLY(tally, thread->actor, cpu)
		tally->switches += !event->synthetic;

	if (thread_state_is_runnable(state)) {
		wait = begin_wait(analysis, thread, event->cpu, event->change.prev_priority);
		if (likely(wait))
			wait->preempted = true;
		return;
	}
	thread->gap_time = gap_time(analysis);
	thread->state = state == THREAD_UNINTERRUPTIBLE ? TIME_UNINTERRUPTIBLE
			: state == THREAD_STATE_UNKNOWN ? TIME_UNKNOWN
							: TIME_SLEEP;
}

/* For a thread that gets a CPU without having waited for it, as far as is known. */
static void arrive_unexpected(struct analysis *analysis, struct thread *thread,
			      const struct cpu *cpu, bool synthetic)
{
	/* A synthetic switch only says that it got there at some time in the last slice. */
	if (thread->state == TIME_WAIT)
		cut_wait(analysis, thread, synthetic ? cpu->since : analysis->time, synthetic);
	else if (thread->state == TIME_RUN)
		lose_sight(analysis, thread);
	thread->state = TIME_UNKNOWN;
	pass_time(analysis, thread);
}

void take_switch(struct analysis *analysis, const struct event *event)
{
	struct thread *prev = find_thread(analysis, event->change.prev);
	struct thread *next = find_thread(analysis, event->change.next);
	struct cpu *cpu = use_cpu(analysis, event->cpu);
	bool expected = next && next->state == TIME_WAIT && next->waiter->wait.cpu == event->cpu &&
			!event->synthetic;

	/* Only a damaged file gets here. */
	if (unlikely(cpu->thread != (prev ? prev->actor : NULL) || (prev && prev == next))) {
		if (cpu->thread)
			lose_sight(analysis, find_thread(analysis, cpu->thread->info->id.tid));
		prev = NULL;
	}
	if (next && unlikely(!expected))
		arrive_unexpected(analysis, next, cpu, event->synthetic);

	count_out(analysis, cpu);
	if (expected)
		end_wait(analysis, next, analysis->time, false);
	if (next) {
		next->state = TIME_RUN;
		next->cpu = event->cpu;
		if (unlikely(cpu->queue.throttles) &&
		    event->change.next_priority >= FIRST_FAIR_PRIORITY)
			run_queue_unthrottle(&cpu->queue, next->actor, analysis->time);
	}
	cpu->soft = cpu->hard = NULL;
	put_on_cpu(analysis, cpu, next ? next->actor : NULL);
	if (prev)
		switch_out(analysis, cpu, prev, event);
	count_in(analysis, cpu);

	if (prev && unlikely(thread_state_is_final(event->change.prev_state)))
		remove_thread(analysis, prev);
}

void take_wakeup(struct analysis *analysis, const struct event *event)
{
	struct thread *thread = find_thread(analysis, event->wakeup.tid), *waker;
	struct cpu *cpu = use_cpu(analysis, event->cpu);
	struct wait *wait;

	analysis->overview.has_wakeups |= !event->synthetic;
	if (unlikely(thread && thread->state == TIME_WAIT && !event->synthetic))
		discard_wait(analysis, thread);
	if (unlikely(!thread || thread->state == TIME_RUN || thread->state == TIME_WAIT))
		return;
	/* Being forked is not sleep. */
	if (unlikely(event->wakeup.new_thread)) {
		thread->since = analysis->time;
		thread->state = TIME_UNKNOWN;
	}
	pass_time(analysis, thread);
	FOREACH_TALLY(tally, thread->actor, cpu)
		tally->wakeups += !event->synthetic;

	count_out(analysis, cpu);
	wait = begin_wait(analysis, thread, event->cpu, event->wakeup.priority);
	count_in(analysis, cpu);
	if (unlikely(!wait))
		return;
	wait->partial = event->synthetic;
	wait->waker_kind = event->wakeup.waker_kind;
	waker = analysis->observer.wants_culprits && thread->actor->selected
			? find_thread(analysis, event->wakeup.waker)
			: NULL;
	wait->waker = waker ? actor_ref(waker->actor) : NULL;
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
	FOREACH_TALLY(tally, thread->actor, to)
		tally->migrations[distance_between(analysis->cpus[event->migration.from].place,
						   to->place)]++;
	if (thread->state == TIME_WAIT)
		requeue(analysis, thread, event->cpu, thread->actor);
}

void take_interrupt(struct analysis *analysis, const struct event *event)
{
	struct actor **actor = &analysis->interrupts[event->interrupt.soft][event->interrupt.name];
	struct cpu *cpu = use_cpu(analysis, event->cpu);

	if (unlikely(!*actor))
		record_error(analysis, actor_for_interrupt(&analysis->cast, event->interrupt.name,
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
