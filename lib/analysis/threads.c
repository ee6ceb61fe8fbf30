/* SPDX-License-Identifier: MIT */

/* Threads being met, changing and going. */

#include "analysis/engine.h"
#include "base/limits.h"

void lose_sight(struct analysis *analysis, struct thread *thread)
{
	struct cpu *cpu = &analysis->cpus[thread->cpu];

	if (thread->state == TIME_WAIT)
		cut_wait(analysis, thread, analysis->time, true);
	pass_time(analysis, thread);
	if (thread->state != TIME_RUN)
		return;
	thread->state = TIME_UNKNOWN;
	count_out(analysis, cpu);
	put_on_cpu(analysis, cpu, NULL);
	count_in(analysis, cpu);
}

static void end_thread(struct analysis *analysis, struct thread *thread)
{
	lose_sight(analysis, thread);
	actor_unref(thread->actor);
}

void remove_thread(struct analysis *analysis, struct thread *thread)
{
	end_thread(analysis, thread);
	id_table_remove(&analysis->threads, thread);
}

static void recast(struct analysis *analysis, struct thread *thread, struct actor *actor)
{
	if (thread->state == TIME_WAIT)
		requeue(analysis, thread, thread->waiter->wait.cpu, actor);
	else
		pass_time(analysis, thread);
	if (thread->state == TIME_RUN)
		put_on_cpu(analysis, &analysis->cpus[thread->cpu], actor);
	actor_unref(thread->actor);
	thread->actor = actor;
}

/* A stream begins with all who run or wait, so any other thread has been asleep until it is met. */
static void add_thread(struct analysis *analysis, struct actor *actor)
{
	struct thread *thread = id_table_ensure(&analysis->threads, actor->info->id.tid);
	uint64_t born = CLAMP(actor->info->id.start_time, analysis->start, analysis->time);

	if (!thread) {
		actor_unref(actor);
		record_error(analysis, -ENOMEM);
		return;
	}
	if (unlikely(analysis->threads.count > MAX_ANALYSED_THREADS))
		record_error(analysis, TOO_MANY_ANALYSED_THREADS);
	thread->actor = actor;
	thread->since = born;
	thread->state = TIME_SLEEP;
	thread->gap_time = born == analysis->start ? 0 : gap_time(analysis);
	if (born > analysis->start && (analysis->n_gaps > 0 || born < analysis->last_gap_end))
		thread->state = TIME_UNKNOWN;
}

void take_thread(struct analysis *analysis, struct thread_info *info)
{
	struct thread *thread = find_thread(analysis, info->id.tid);
	struct actor *actor = NULL;

	if (thread && thread_info_equal(thread->actor->info, info))
		return;
	if (thread && !thread_info_continues(thread->actor->info, info))
		remove_thread(analysis, TAKE(thread));
	record_error(analysis, actor_for_thread(&analysis->cast, info,
						thread ? thread->actor : NULL, &actor));
	if (actor && thread)
		recast(analysis, thread, actor);
	else if (actor)
		add_thread(analysis, actor);
}

void cut_all_waits(struct analysis *analysis)
{
	for (unsigned i = 0; i < analysis->overview.n_cpus; i++) {
		struct queue_place *place;

		while ((place = LIST_FIRST(&analysis->cpus[i].queue.places))) {
			const struct waiter *waiter =
				(const void *)((char *)place - offsetof(struct waiter, place));

			lose_sight(analysis,
				   find_thread(analysis, waiter->wait.actor->info->id.tid));
		}
	}
}

void end_all_threads(struct analysis *analysis)
{
	struct thread *thread;

	cut_all_waits(analysis);
	ID_TABLE_FOREACH(thread, &analysis->threads)
		end_thread(analysis, thread);
	id_table_clear(&analysis->threads);
}
