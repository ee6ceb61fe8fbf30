/* SPDX-License-Identifier: MIT */

#include "import/kernel/surveying.h"

/* After sched_waking, a thread that was on its way to sleep has left its CPU within this time. */
#define MAX_LEAVING_TIME NS_PER_MS
/* A CPU does not idle for this long while a thread that may run is really on its queue. */
#define MAX_CREDIBLE_IDLE (10 * NS_PER_MS)

static void join_queue(struct survey *survey, struct surveyed_thread *thread, uint16_t cpu,
		       const struct record *record)
{
	if (record->type != RECORD_MIGRATION)
		thread->was_preempted = record->type == RECORD_SWITCH ||
					(thread->is_queued && thread->was_preempted);
	leave_queue(survey, thread);
	thread->is_queued = true;
	thread->queue = cpu;
	thread->queued_at = record->time;
	thread->idle_when_queued = idle_time(&survey->cpus[cpu].idle, record->time);
	survey->cpus[cpu].n_queued++;
	survey->cpus[cpu].was_queued_on = true;
}

static void look_for_idle_queue(struct survey *survey, const struct surveyed_thread *thread,
				uint64_t time)
{
	if (thread->is_queued && thread->was_preempted)
		survey->signs.has_idled_with_waiter |=
			idle_time(&survey->cpus[thread->queue].idle, time) -
				thread->idle_when_queued >
			MAX_CREDIBLE_IDLE;
}

/*
 * One that is woken while it is queued has run since, unless it was preempted on its way to sleep.
 */
static void look_for_unseen_run(struct survey *survey, const struct surveyed_thread *thread,
				uint64_t time)
{
	const struct recorded_cpu *recorded = &survey->recording->cpus[thread->queue];
	struct surveyed_cpu *cpu = &survey->cpus[thread->queue];

	if (likely(!thread->is_queued))
		return;
	look_for_idle_queue(survey, thread, time);
	if (!recorded->has_records) {
		survey->signs.has_run_on_silent_cpu = true;
	} else if (!thread->was_preempted) {
		cpu->began_late |= time < recorded->first_time;
		cpu->ended_early |= thread->queued_at >= recorded->last_time;
	}
}

/* The wait is on the first CPU, unless the file turns out to have mostly pulls. */
static void settle_waking_either(struct survey *survey, struct surveyed_thread *thread,
				 uint16_t cpu, uint16_t if_pulled)
{
	if (thread->waking.number && !thread->waking.is_early && !thread->waking.is_tentative)
		add_note(survey, thread->waking.number,
			 &(struct hindsight){HINDSIGHT_WAKEUP, cpu, .cpu_if_pulled = if_pulled},
			 (struct fxt_string){});
	thread->waking.number = 0;
}

static void settle_waking(struct survey *survey, struct surveyed_thread *thread, uint16_t cpu)
{
	settle_waking_either(survey, thread, cpu, cpu);
}

static void settle_waking_by_run(struct survey *survey, struct surveyed_thread *thread,
				 const struct record *run)
{
	uint16_t last = thread->waking.last_cpu;
	enum placement placement = WAITED_ON_NEXT_CPU;

	if (survey->recording->counts[RECORD_MIGRATION] == 0)
		placement =
			placements_judge(&survey->placements, thread->waking.time, run->time,
					 &survey->cpus[last].idle, &survey->cpus[run->cpu].idle);
	thread->waking.is_tentative = false;
	settle_waking_either(survey, thread, placement == WAITED_ON_LAST_CPU ? last : run->cpu,
			     placement == WAITED_ON_NEXT_CPU ? run->cpu : last);
}

void survey_waking(struct survey *survey, const struct record *record)
{
	struct surveyed_thread *thread = use_thread(survey, record->task.tid);

	survey->wakings++;
	if (!thread)
		return;
	look_for_unseen_run(survey, thread, record->time);
	settle_waking(survey, thread, thread->waking.last_cpu);
	thread->waking = (struct waking){survey->number, record->time, record->cpu, record->to,
					 thread->is_running};
	if (!thread->is_running)
		join_queue(survey, thread, record->to, record);
}

void survey_wakeup(struct survey *survey, const struct record *record)
{
	struct surveyed_thread *thread = use_thread(survey, record->task.tid);

	survey->recording->outcome->wakeups++;
	if (!thread)
		return;
	if (!thread->waking.number)
		look_for_unseen_run(survey, thread, record->time);
	thread->waking.is_tentative = false;
	settle_waking(survey, thread, record->to);
	if (!thread->is_running)
		join_queue(survey, thread, record->to, record);
}

void survey_migration(struct survey *survey, const struct record *record)
{
	struct surveyed_thread *thread = use_thread(survey, record->task.tid);
	const struct waking *waking = thread ? &thread->waking : NULL;
	bool is_placing;

	if (!thread || thread->is_running)
		return;
	if (thread->is_queued)
		join_queue(survey, thread, record->to, record);
	is_placing = record->cpu == waking->waker_cpu &&
		     survey->cpus[record->cpu].last_switch <= waking->time &&
		     record->time - waking->time <= MAX_PLACING_TIME;
	/* A sched_wakeup that is still to come will say so itself. */
	if (survey->recording->counts[RECORD_WAKEUP] > 0)
		return;
	thread->waking.is_tentative = false;
	settle_waking(survey, thread, is_placing ? record->to : record->from);
}

/* Some kernels report it just before the switch, and others at the wakeup. */
void survey_blocked_reason(struct survey *survey, const struct record *record)
{
	struct surveyed_thread *thread = use_thread(survey, record->task.tid);

	if (!thread || !record->number)
		return;
	thread->will_wait_for_disk = thread->is_running;
	if (thread->blocked_at)
		note_on_cpu(survey, thread->blocked_at, HINDSIGHT_DISK, 0);
	thread->blocked_at = 0;
}

void survey_switch_out(struct survey *survey, struct surveyed_thread *thread,
		       const struct record *record)
{
	struct waking *waking = &thread->waking;
	bool sleeps =
		!thread_state_is_runnable(record->state) && !thread_state_is_final(record->state);

	leave_queue(survey, thread);
	if (thread_state_is_runnable(record->state))
		join_queue(survey, thread, record->cpu, record);
	/* A waker waits for the thread to leave its CPU, and then queues it. */
	if (waking->number && waking->is_early && sleeps &&
	    record->time - waking->time <= MAX_LEAVING_TIME)
		*waking = (struct waking){survey->number, record->time, waking->waker_cpu,
					  record->cpu, .is_tentative = true};
	else
		settle_waking(survey, thread, waking->last_cpu);

	thread->blocked_at = record->state == THREAD_UNINTERRUPTIBLE ? survey->number : 0;
	if (thread->blocked_at && thread->will_wait_for_disk)
		note_on_cpu(survey, survey->number, HINDSIGHT_DISK, 0);
	thread->is_running = thread->will_wait_for_disk = false;
	thread->left_at = record->time;
}

void survey_switch_in(struct survey *survey, struct surveyed_thread *thread,
		      const struct record *record)
{
	look_for_idle_queue(survey, thread, record->time);
	if (thread->waking.number)
		settle_waking_by_run(survey, thread, record);
	leave_queue(survey, thread);
	thread->is_running = true;
	thread->blocked_at = 0;
}

void survey_finish_threads(struct survey *survey)
{
	struct surveyed_thread *thread;

	ID_TABLE_FOREACH(thread, &survey->threads)
		settle_waking(survey, thread, thread->waking.last_cpu);
	survey->has_mostly_pulls = placements_usual(&survey->placements) == WAITED_ON_LAST_CPU;
}
