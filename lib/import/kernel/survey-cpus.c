/* SPDX-License-Identifier: MIT */

#include "import/kernel/surveying.h"

/* With switches missing for longer than this, nothing vouches for the waits on that CPU. */
#define MAX_CREDIBLE_SILENCE (50 * NS_PER_MS)
/* No ordinary thread keeps a CPU from others for this long. */
#define MAX_FAIR_SLICE (200 * NS_PER_MS)
/* perf starts and stops one CPU after another, which is worth no warning. */
#define MAX_STAGGER (50 * NS_PER_MS)
/* A wakeup that is handed to another CPU arrives within this time, even at a halted virtual one. */
#define MAX_HANDOVER (10 * NS_PER_MS)
/* Even the smallest buffer holds this many. */
#define MIN_RECORDS_IN_FULL_BUFFER 100

/* leaves is the thread that the CPU's first switch takes off it, or NULL if there is no switch. */
static void settle_holder(struct survey *survey, uint16_t number, const struct task *leaves)
{
	struct surveyed_cpu *cpu = &survey->cpus[number];
	struct task holder = {cpu->has_holder ? cpu->holder : UNKNOWN_TID,
			      .priority = DEFAULT_PRIORITY};

	if (leaves && leaves->tid != UNKNOWN_TID) {
		cpu->is_disputed |= cpu->has_holder && cpu->holder != leaves->tid;
		holder = *leaves;
	}
	if (!cpu->is_disputed && holder.tid != UNKNOWN_TID)
		add_note(survey, cpu->unsettled_since,
			 &(struct hindsight){HINDSIGHT_HOLDER, number, holder.priority, holder.tid},
			 holder.name);
	cpu->holder = holder.tid;
	cpu->is_settled = true;
}

static void note_gap(struct survey *survey, uint16_t cpu, uint64_t after, uint64_t before)
{
	note_on_cpu(survey, after, HINDSIGHT_GAP, cpu);
	note_on_cpu(survey, before, HINDSIGHT_GAP_END, cpu);
}

/* An export has a wakeup at the time of its arrival, when the waker may have gone to sleep. */
static bool has_just_left(const struct surveyed_thread *waker, uint64_t time)
{
	return waker && waker->left_at && time - waker->left_at <= MAX_HANDOVER;
}

void survey_current(struct survey *survey, const struct record *record)
{
	struct surveyed_cpu *cpu = &survey->cpus[record->cpu];
	bool is_wakeup = record->type == RECORD_WAKING || record->type == RECORD_WAKEUP;
	uint32_t tid = record->current.tid;
	const struct surveyed_thread *thread;

	if (record->current.pid)
		rebuilder_introduce(survey->rebuilder, &(struct task){tid, record->current.pid});
	survey->signs.checked_wakeups += is_wakeup && cpu->is_settled && tid != 0;
	if (record->type == RECORD_SWITCH || likely(cpu->is_settled && tid == cpu->holder))
		return;
	/* An export may file a wakeup under the woken thread's CPU. */
	thread = id_table_find(&survey->threads, tid);
	if (thread && thread->is_running)
		return;
	rebuilder_introduce(survey->rebuilder, &record->current);
	if (!cpu->is_settled) {
		cpu->is_disputed |= cpu->has_holder && cpu->holder != tid;
		cpu->holder = tid;
		cpu->has_holder = true;
		return;
	}
	if (cpu->stray.number && cpu->stray.tid == tid)
		return;
	survey->signs.stray_wakeups +=
		is_wakeup && tid != 0 && !has_just_left(thread, record->time);
	cpu->stray = (__typeof__(cpu->stray)){survey->number, tid};
}

/* The thread that the last switch put on the CPU is not the one that leaves it. */
static void take_break(struct survey *survey, const struct record *record)
{
	const struct surveyed_cpu *cpu = &survey->cpus[record->cpu];
	const struct recording *recording = survey->recording;
	struct surveyed_thread *thread = use_thread(survey, cpu->holder);
	const struct task *leaves = &record->task;

	recording->outcome->broken_switches++;
	survey->signs.has_left_idle_unseen |= cpu->holder == 0;
	if (thread) {
		thread->has_vanished = true;
		thread->is_running = false;
	}
	thread = use_thread(survey, leaves->tid);
	if (thread)
		leave_queue(survey, thread);
	/* A buffer that was read while it filled may have dropped its events at any time. */
	if (recording->outcome->has_unplaced_loss || recording->cpus[record->cpu].dropped > 0 ||
	    (cpu->n_queued > 0 && record->time - cpu->last_time > MAX_CREDIBLE_SILENCE))
		note_gap(survey, record->cpu, cpu->last_number, survey->number);
	else if (cpu->stray.number && cpu->stray.tid == leaves->tid)
		add_note(survey, cpu->stray.number,
			 &(struct hindsight){HINDSIGHT_HOLDER, record->cpu, leaves->priority,
					     leaves->tid},
			 leaves->name);
}

static void count_switch(struct signs *signs, const struct record *record)
{
	const struct task *tasks[] = {&record->task, &record->other};

	for (size_t i = 0; i < ELEMENTS(tasks); i++) {
		__typeof__(*signs->in_all) *suspect = &signs->in_all[i];
		const struct fxt_string name = {suspect->name, suspect->name_size};

		if (signs->switches == 0 && tasks[i]->tid != 0 && tasks[i]->tid != UNKNOWN_TID) {
			suspect->tid = tasks[i]->tid;
			suspect->name_size = tasks[i]->name.size;
			memcpy(suspect->name, tasks[i]->name.text, suspect->name_size);
		} else if (unlikely(suspect->tid) && suspect->tid != tasks[0]->tid &&
			   suspect->tid != tasks[1]->tid &&
			   (name.size == 0 || (!same_text(&name, &tasks[0]->name) &&
					       !same_text(&name, &tasks[1]->name)))) {
			suspect->tid = 0;
		}
	}
	signs->switches++;
}

void survey_switch(struct survey *survey, const struct record *record)
{
	struct surveyed_cpu *cpu = &survey->cpus[record->cpu];
	uint32_t prev = record->task.tid;
	struct surveyed_thread *thread;

	if (unlikely(!cpu->is_settled)) {
		settle_holder(survey, record->cpu, &record->task);
		cpu->idle.is_idle = cpu->holder == 0;
		cpu->idle.went_idle = cpu->idle.is_idle ? survey->recording->start : 0;
		thread = use_thread(survey, cpu->holder);
		if (thread)
			thread->waking.is_early = true;
	} else if (prev != UNKNOWN_TID) {
		survey->signs.checked_switches++;
		if (unlikely(prev != cpu->holder))
			take_break(survey, record);
	}
	count_switch(&survey->signs, record);
	survey->signs.has_left_idle |= prev == 0 || prev == UNKNOWN_TID;
	/* In perf's own records, threads outside its PID namespace have the idle task's id. */
	survey->signs.has_hidden_threads |=
		record->is_side_band && prev == 0 && record->other.tid == 0;

	thread = use_thread(survey, prev == UNKNOWN_TID ? cpu->holder : prev);
	if (thread)
		survey_switch_out(survey, thread, record);
	thread = use_thread(survey, record->other.tid);
	if (thread)
		survey_switch_in(survey, thread, record);
	cpu->holder = record->other.tid;
	cpu->holder_is_realtime = record->other.priority < FIRST_FAIR_PRIORITY;
	cpu->stray.number = 0;
	cpu->last_switch = record->time;
	if (cpu->holder != 0)
		cpu->idle.total = idle_time(&cpu->idle, record->time);
	if (cpu->idle.is_idle != (cpu->holder == 0))
		*(cpu->idle.is_idle ? &cpu->idle.left_idle : &cpu->idle.went_idle) = record->time;
	cpu->idle.is_idle = cpu->holder == 0;
}

void survey_loss(struct survey *survey, const struct record *record)
{
	struct surveyed_cpu *cpu = &survey->cpus[record->cpu];
	struct surveyed_thread *holder = use_thread(survey, cpu->is_settled ? cpu->holder : 0);

	if (holder)
		holder->is_running = false;
	if (!cpu->is_settled)
		settle_holder(survey, record->cpu, NULL);
	add_note(survey, cpu->last_number,
		 &(struct hindsight){HINDSIGHT_GAP, record->cpu, .is_counted = record->number > 0},
		 (struct fxt_string){});
	cpu->is_settled = cpu->is_disputed = cpu->has_holder = false;
	cpu->unsettled_since = survey->number;
}

/* Text does not say so when a buffer that may not be overwritten has filled. */
static bool seems_to_have_stopped(const struct survey *survey, const struct surveyed_cpu *cpu)
{
	return cpu->n_queued > 0 && !cpu->holder_is_realtime &&
	       cpu->n_records >= MIN_RECORDS_IN_FULL_BUFFER &&
	       survey->recording->end - cpu->last_time > MAX_FAIR_SLICE;
}

static void finish_cpu(struct survey *survey, uint16_t number)
{
	struct surveyed_cpu *cpu = &survey->cpus[number];
	bool ended_early = (cpu->ended_early || seems_to_have_stopped(survey, cpu)) &&
			   cpu->last_number < survey->last_number;

	if (!cpu->is_settled)
		settle_holder(survey, number, NULL);
	if (survey->recording->outcome->part != PART_WHOLE || survey->signs.switches == 0)
		return;
	survey->recording->outcome->ragged_cpus +=
		(cpu->began_late &&
		 survey->recording->cpus[number].first_time - survey->recording->start >
			 MAX_STAGGER) ||
		(ended_early && survey->recording->end - cpu->last_time > MAX_STAGGER);
	if (cpu->began_late)
		note_gap(survey, number, 0, cpu->first_number);
	if (ended_early)
		note_gap(survey, number, cpu->last_number, survey->last_number);
}

void survey_finish_cpus(struct survey *survey)
{
	for (uint16_t cpu = 0; cpu < MAX_CPUS; cpu++)
		if (!is_silent(survey, cpu))
			finish_cpu(survey, cpu);
}
