/* SPDX-License-Identifier: MIT */

/* Threads that appear, are renamed or moved to another cgroup, and exit. */

#include "analysis/engine.h"
#include "base/limits.h"

void cut_run_or_wait(struct analysis *analysis, struct thread *thread)
{
	struct cpu *cpu;

	if (thread->state == TIME_WAIT)
		cut_wait(analysis, thread, wait_certain_until(analysis, thread), true);
	tell_interval(analysis, thread, analysis->time, NULL);
	if (thread->state != TIME_RUN)
		return;
	cpu = &analysis->cpus[thread->cpu];
	thread->state = TIME_UNKNOWN;
	count_out(analysis, cpu);
	put_on_cpu(analysis, cpu, NULL);
	count_in(analysis, cpu);
}

static void end_thread(struct analysis *analysis, struct thread *thread, bool exited)
{
	cut_run_or_wait(analysis, thread);
	NOTIFY(analysis, thread->actor, on_thread_end, exited);
	actor_unref(thread->actor);
}

void remove_thread(struct analysis *analysis, struct thread *thread)
{
	uint32_t *process = id_table_find(&analysis->unreported, thread->tid);

	end_thread(analysis, thread, true);
	if (process)
		id_table_remove(&analysis->unreported, process);
	id_table_remove(&analysis->threads, thread);
}

static void replace_actor(struct analysis *analysis, struct thread *thread, struct actor *actor)
{
	if (thread->state == TIME_WAIT)
		requeue(analysis, thread, thread->waiter->wait.cpu, actor);
	else
		tell_interval(analysis, thread, analysis->time, NULL);
	if (thread->state == TIME_RUN)
		put_on_cpu(analysis, &analysis->cpus[thread->cpu], actor);
	actor_unref(thread->actor);
	thread->actor = actor;
}

/* A stream begins with all who run or wait, so any other thread was asleep until the first gap. */
static void add_thread(struct analysis *analysis, struct actor *actor, struct sleep sleep)
{
	struct thread *thread = id_table_ensure(&analysis->threads, actor->info->id.tid);
	uint64_t born = CLAMP(actor->info->id.start_time, analysis->overview.start, analysis->time);

	if (!thread) {
		actor_unref(actor);
		record_error(analysis, -ENOMEM);
		return;
	}
	if (unlikely(analysis->threads.count > MAX_ANALYSED_THREADS))
		record_error(analysis, ERROR_ANALYSED_THREADS);
	*thread = (struct thread){thread->tid,         .sleep = sleep,
				  .state = TIME_SLEEP, .state_after_gap = TIME_UNKNOWN,
				  .actor = actor,      .since = born};
	if (analysis->n_gaps == 0 && born >= analysis->last_gap_end)
		return;

	tell_interval(analysis, thread, MAX(born, analysis->first_gap_start), NULL);
	thread->state = TIME_UNKNOWN;
	if (analysis->n_gaps == 0 && !analysis->sleepers_unknown) {
		tell_interval(analysis, thread, analysis->last_gap_end, NULL);
		thread->state = TIME_SLEEP;
	}
}

void take_thread(struct analysis *analysis, const struct event *event)
{
	struct thread_info *info = event->thread;
	struct thread *thread = find_thread(analysis, info->id.tid);
	struct actor *actor = NULL;

	if (thread && (event->exited || !thread_info_continues(thread->actor->info, info)))
		remove_thread(analysis, TAKE(thread));
	if (thread)
		thread->undescribed = false;
	if (thread && thread->state == TIME_SLEEP && thread->sleep.kind == SLEEP_UNKNOWN)
		thread->sleep = event->sleep;
	if (event->exited || (thread && thread_info_equal(thread->actor->info, info)))
		return;
	record_error(analysis, actor_for_thread(&analysis->registry, info,
						thread ? thread->actor : NULL, &actor));
	if (actor && thread)
		replace_actor(analysis, thread, actor);
	else if (actor)
		add_thread(analysis, actor, event->sleep);
}

void cut_all_waits(struct analysis *analysis)
{
	for (unsigned i = 0; i < analysis->overview.n_cpus; i++) {
		struct queue_place *place;

		while ((place = LIST_FIRST(&analysis->cpus[i].queue.places))) {
			const struct waiter *waiter = container_of(place, struct waiter, place);

			cut_run_or_wait(analysis,
					find_thread(analysis, waiter->wait.actor->info->id.tid));
		}
	}
}

void end_all_threads(struct analysis *analysis)
{
	struct thread *thread;

	cut_all_waits(analysis);
	ID_TABLE_FOREACH(thread, &analysis->threads)
		end_thread(analysis, thread, false);
	id_table_clear(&analysis->threads);
	id_table_clear(&analysis->unreported);
}
