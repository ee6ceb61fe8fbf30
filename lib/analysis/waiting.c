/* SPDX-License-Identifier: MIT */

/* A wait, from its beginning to its end. */

#include <string.h>

#include "analysis/engine.h"

static inline struct cpu *cpu_of(struct analysis *analysis, const struct waiter *waiter)
{
	return &analysis->cpus[waiter->wait.cpu];
}

static inline bool join(struct analysis *analysis, struct waiter *waiter, uint16_t number)
{
	struct cpu *cpu = &analysis->cpus[number];
	int r = run_queue_join(&cpu->queue, &waiter->place, waiter->wait.actor, waiter->realtime,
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
	struct cpu *cpu = cpu_of(analysis, waiter);
	uint64_t causes[N_CAUSES], ns = 0, idle_elsewhere;
	uint64_t throttled = waiter->wait.causes[CAUSE_THROTTLED];

	for (unsigned left = run_queue_collect(waiter->queue, &waiter->place, time, causes); left;
	     left &= left - 1) {
		unsigned cause = __builtin_ctz(left);

		ns += causes[cause];
		waiter->wait.causes[cause] += causes[cause];
		FOREACH_TALLY(tally, thread->actor, cpu)
			tally->causes[cause] += causes[cause];
	}
	/* A free CPU is no use to a thread that is out of quota. */
	throttled = waiter->wait.causes[CAUSE_THROTTLED] - throttled;
	idle_elsewhere = MIN(analysis->load.any_idle - waiter->any_idle, ns - throttled);
	thread->since += ns;
	waiter->any_idle = analysis->load.any_idle;
	waiter->wait.length += ns;
	waiter->wait.idle_elsewhere += idle_elsewhere;
	FOREACH_TALLY(tally, thread->actor, cpu) {
		tally->time[TIME_WAIT] += ns;
		tally->idle_elsewhere += idle_elsewhere;
	}
}

void tally_wait_so_far(struct analysis *analysis, struct thread *thread)
{
	collect(analysis, thread, analysis->time);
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

static inline void retire(struct analysis *analysis, struct thread *thread)
{
	struct waiter *waiter = thread->waiter;

	forget_culprits(waiter);
	actor_unref(waiter->wait.waker);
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
	if (thread->actor->selected && likely(!wait->partial || wait->length > 0)) {
		FOREACH_TALLY(tally, thread->actor, cpu_of(analysis, waiter))
			if (likely(!wait->partial))
				record_error(analysis, histogram_add(&tally->waits, wait->length));
			else
				tally->partial_waits++;
		if (analysis->observer.on_wait)
			record_error(analysis,
				     analysis->observer.on_wait(analysis->observer.userdata, wait));
	}
	run_queue_leave(waiter->queue, &waiter->place);
	retire(analysis, thread);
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
	const struct cpu *cpu = cpu_of(analysis, thread->waiter);

	count_out(analysis, cpu);
	run_queue_leave(thread->waiter->queue, &thread->waiter->place);
	retire(analysis, thread);
	count_in(analysis, cpu);
}

struct wait *begin_wait(struct analysis *analysis, struct thread *thread, uint16_t cpu,
			int16_t priority)
{
	struct waiter *waiter = analysis->spare_waiters;

	thread->state = TIME_UNKNOWN;
	if (unlikely(analysis->n_gaps > 0))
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
	waiter->realtime = priority < FIRST_FAIR_PRIORITY;
	thread->waiter = waiter;
	thread->state = TIME_WAIT;
	if (likely(join(analysis, waiter, cpu)))
		return &waiter->wait;
	retire(analysis, thread);
	return NULL;
}

void requeue(struct analysis *analysis, struct thread *thread, uint16_t number, struct actor *actor)
{
	struct waiter *waiter = thread->waiter;
	struct cpu *from = cpu_of(analysis, waiter), *to = use_cpu(analysis, number);

	collect(analysis, thread, analysis->time);
	if (analysis->observer.wants_culprits && actor->selected) {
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
		retire(analysis, thread);
	count_in(analysis, to);
}
