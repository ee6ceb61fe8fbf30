/* SPDX-License-Identifier: MIT */

/* A wait, from its beginning to its end. */

#include <string.h>

#include "analysis/engine.h"
#include "base/clock.h"

/* A CPU does not idle for this long while a thread that may run is really on its queue. */
#define MAX_CREDIBLE_IDLE (10 * NS_PER_MS)

static inline struct cpu *cpu_of(struct analysis *analysis, const struct waiter *waiter)
{
	return &analysis->cpus[waiter->wait.cpu];
}

static inline bool join(struct analysis *analysis, struct waiter *waiter, uint16_t number)
{
	struct cpu *cpu = &analysis->cpus[number];
	int r = run_queue_join(&cpu->queue, &waiter->place, waiter->wait.actor, waiter->priority,
			       analysis->time);

	waiter->wait.cpu = number;
	waiter->queue = &cpu->queue;
	waiter->any_idle = analysis->load.any_idle;
	record_error(analysis, r);
	return r >= 0;
}

static inline void collect(struct analysis *analysis, struct thread *thread, uint64_t time)
{
	struct waiter *waiter = thread->waiter;
	uint64_t length = 0, throttled = waiter->wait.causes[CAUSE_THROTTLED];
	struct wait_part part;

	part.has_cause = run_queue_collect(waiter->queue, &waiter->place, time, part.causes);
	for (unsigned left = part.has_cause; left; left &= left - 1) {
		unsigned cause = __builtin_ctz(left);

		length += part.causes[cause];
		waiter->wait.causes[cause] += part.causes[cause];
	}
	/* A free CPU is no use to a thread that is out of quota. */
	throttled = waiter->wait.causes[CAUSE_THROTTLED] - throttled;
	part.idle_elsewhere = MIN(analysis->load.any_idle - waiter->any_idle, length - throttled);
	part.quota = unlikely(throttled > 0) ? run_queue_quota(&waiter->place) : NULL;
	if (unlikely(part.quota) && !waiter->wait.quota)
		waiter->wait.quota = cgroup_info_ref(part.quota);
	part.start = thread->since;
	part.length = length;
	part.cpu = waiter->wait.cpu;

	thread->since += length;
	waiter->any_idle = analysis->load.any_idle;
	waiter->wait.length += length;
	waiter->wait.idle_elsewhere += part.idle_elsewhere;
	NOTIFY(analysis, thread->actor, on_queued, &part);
}

static bool leaves_unreported(const struct analysis *analysis, const struct actor *actor)
{
	return actor && id_table_find(&analysis->unreported, actor->pid);
}

bool wait_is_on_vacated_cpu(struct analysis *analysis, const struct thread *thread)
{
	const struct cpu *cpu = cpu_of(analysis, thread->waiter);

	return !cpu->thread && cpu->last_unreported == cpu->since &&
	       cpu->since > thread->waiter->wait.start;
}

/*
 * Some kernels report no switch while certain threads are on the CPU, so the thread that follows
 * one of those runs unseen and seems to wait. One that others starve has none of these signs.
 */
uint64_t wait_certain_until(struct analysis *analysis, const struct thread *thread)
{
	const struct waiter *waiter = thread->waiter;
	const struct cpu *cpu = cpu_of(analysis, waiter);

	if (waiter->wait.causes[CAUSE_IDLE] +
			    run_queue_idle_time(waiter->queue, &waiter->place, analysis->time) >
		    MAX_CREDIBLE_IDLE ||
	    wait_is_on_vacated_cpu(analysis, thread))
		return thread->since;
	/* If it is such a thread itself, it may have come and gone within another's slice. */
	if (cpu->last_unreported >= waiter->wait.start &&
	    leaves_unreported(analysis, thread->actor))
		return thread->since;
	return leaves_unreported(analysis, cpu->thread) ? MAX(cpu->since, thread->since)
							: analysis->time;
}

void bring_up_to_date(struct analysis *analysis, struct thread *thread)
{
	if (thread->state != TIME_WAIT)
		tell_interval(analysis, thread, analysis->time, NULL);
	else if (wait_certain_until(analysis, thread) == analysis->time)
		collect(analysis, thread, analysis->time);
}

void tell_of_progress(struct analysis *analysis, struct thread *thread)
{
	bring_up_to_date(analysis, thread);
	if (thread->state != TIME_WAIT || thread->since < analysis->time)
		return;
	NOTIFY(analysis, thread->actor, on_wait_so_far, &thread->waiter->wait);
	thread->waiter->wait.told = thread->waiter->wait.length;
}

size_t wait_culprits(const struct wait *wait, struct culprit ret[static MAX_CULPRITS])
{
	const struct waiter *waiter = (const struct waiter *)wait;

	memcpy(ret, waiter->earlier, waiter->n_earlier * sizeof(*ret));
	return run_queue_rank_culprits(waiter->queue, &waiter->place, ret, waiter->n_earlier,
				       MAX_CULPRITS);
}

static inline void forget_culprits(struct waiter *waiter)
{
	while (waiter->n_earlier > 0)
		actor_unref(waiter->earlier[--waiter->n_earlier].actor);
}

static inline void release_waiter(struct analysis *analysis, struct thread *thread)
{
	struct waiter *waiter = thread->waiter;

	forget_culprits(waiter);
	actor_unref(waiter->wait.waker);
	if (unlikely(waiter->wait.quota))
		cgroup_info_unref(waiter->wait.quota);
	waiter->next_spare = analysis->spare_waiters;
	analysis->spare_waiters = waiter;
	thread->state = TIME_UNKNOWN;
}

void end_wait(struct analysis *analysis, struct thread *thread, uint64_t time, bool partial)
{
	struct waiter *waiter = thread->waiter;
	struct wait *wait = &waiter->wait;

	collect(analysis, thread, time);
	wait->partial |= partial;
	if (likely(!wait->partial || wait->length > 0))
		NOTIFY(analysis, thread->actor, on_wait, wait);
	run_queue_leave(waiter->queue, &waiter->place);
	release_waiter(analysis, thread);
}

void cut_wait(struct analysis *analysis, struct thread *thread, uint64_t time, bool partial)
{
	const struct cpu *cpu = cpu_of(analysis, thread->waiter);

	count_out(analysis, cpu);
	end_wait(analysis, thread, time, partial);
	count_in(analysis, cpu);
}

void discard_wait(struct analysis *analysis, struct thread *thread)
{
	thread->waiter->wait.length = 0;
	cut_wait(analysis, thread, thread->since, true);
}

struct wait *begin_wait(struct analysis *analysis, struct thread *thread, uint16_t cpu,
			int16_t priority)
{
	struct waiter *waiter = analysis->spare_waiters;

	thread->state = TIME_UNKNOWN;
	if (unlikely(analysis->n_gaps > 0 || !analysis->cpus[cpu].online))
		return NULL;
	if (likely(waiter)) {
		analysis->spare_waiters = waiter->next_spare;
	} else if (!(waiter = calloc(1, sizeof(*waiter)))) {
		record_error(analysis, -ENOMEM);
		return NULL;
	}
	waiter->wait = analysis->blank_wait;
	waiter->wait.actor = thread->actor;
	waiter->wait.start = analysis->time;
	waiter->priority = priority;
	thread->waiter = waiter;
	thread->state = TIME_WAIT;
	if (likely(join(analysis, waiter, cpu)))
		return &waiter->wait;
	release_waiter(analysis, thread);
	return NULL;
}

void requeue(struct analysis *analysis, struct thread *thread, uint16_t number, struct actor *actor)
{
	struct waiter *waiter = thread->waiter;
	struct cpu *from = cpu_of(analysis, waiter), *to = use_cpu(analysis, number);

	collect(analysis, thread, analysis->time);
	if (actor->wants_culprits) {
		struct culprit culprits[MAX_CULPRITS];
		size_t count = wait_culprits(&waiter->wait, culprits);

		for (size_t i = 0; i < count; i++)
			actor_ref(culprits[i].actor);
		forget_culprits(waiter);
		memcpy(waiter->earlier, culprits, count * sizeof(*culprits));
		waiter->n_earlier = count;
	}
	count_out(analysis, from);
	run_queue_leave(waiter->queue, &waiter->place);
	count_in(analysis, from);

	waiter->wait.actor = actor;
	count_out(analysis, to);
	if (!join(analysis, waiter, number))
		release_waiter(analysis, thread);
	count_in(analysis, to);
}
