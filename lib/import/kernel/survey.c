/* SPDX-License-Identifier: MIT */

#include "import/kernel/survey.h"

#include "base/clock.h"
#include "base/id-table.h"
#include "import/kernel/placement.h"

/* A kernel may miss the odd switch. If one in this many is missing, a filter is at work. */
#define FILTERED_SHARE 5
/* With switches missing for longer than this, nothing vouches for the waits on that CPU. */
#define MAX_CREDIBLE_SILENCE (50 * NS_PER_MS)
/* After sched_waking, a thread that was on its way to sleep has left its CPU within this time. */
#define MAX_LEAVING_TIME NS_PER_MS

struct surveyed_cpu {
	/* From the start or a loss until the next switch, its holder is not yet settled. */
	bool is_settled, is_disputed;
	uint64_t unsettled_since; /* a record's number */
	uint32_t holder;          /* 0 when idle */
	bool has_holder;          /* while unsettled, whether any record has shown one */

	uint64_t last_number, last_time; /* of its latest record */
	uint64_t last_switch;            /* the time */
	struct idle_history idle;
	uint32_t n_queued;
	bool was_queued_on;
};

/* A sched_waking, until it is known whether and where the thread waited. */
struct waking {
	uint64_t number; /* of the record at which the wait would begin; 0 if there is none */
	uint64_t time;
	uint16_t waker_cpu, last_cpu;
	bool is_early; /* the thread has yet to leave its CPU */
	/* It was early, and may only have kept the thread awake. */
	bool is_tentative;
};

struct surveyed_thread {
	uint32_t tid;
	bool is_running, is_queued, has_process_name, has_vanished, will_wait_for_disk;
	uint16_t queue;
	uint64_t blocked_at; /* the number of the switch that began its uninterruptible sleep */
	struct waking waking;
};

struct survey {
	struct recording *recording;
	struct rebuilder *rebuilder;
	int error;
	uint64_t number;
	uint64_t checked_switches, wakings;
	bool has_hidden_threads, has_hidden_cpus, has_mostly_pulls;
	struct id_table threads;
	struct placements placements;

	struct sorter *notes;
	struct hindsight *note; /* the next one to give, or NULL if it is still to be read */
	uint64_t note_number;

	struct surveyed_cpu cpus[MAX_CPUS];
};

static void add_note(struct survey *survey, uint64_t number, const struct hindsight *note,
		     struct fxt_string name)
{
	char text[64] = "";

	if (name.size > 0)
		memcpy(text, name.text, MIN(name.size, sizeof(text) - 1));
	record_error(survey, sorter_add(survey->notes, (struct sort_key){number, note->kind}, note,
					offsetof(struct hindsight, name), text, strlen(text) + 1));
}

static void note_on_cpu(struct survey *survey, uint64_t number, enum hindsight_kind kind,
			uint16_t cpu)
{
	add_note(survey, number, &(struct hindsight){kind, cpu}, (struct fxt_string){});
}

/* NULL for an idle task, and for one that is not known. */
static struct surveyed_thread *use_thread(struct survey *survey, uint32_t tid)
{
	struct surveyed_thread *thread = id_table_find(&survey->threads, tid);

	if (likely(thread) || tid == 0 || tid == UNKNOWN_TID)
		return thread;
	thread = id_table_ensure(&survey->threads, tid);
	record_error(survey, thread ? 0 : -ENOMEM);
	return thread;
}

static void leave_queue(struct survey *survey, struct surveyed_thread *thread)
{
	survey->cpus[thread->queue].n_queued -= thread->is_queued;
	thread->is_queued = false;
}

static void join_queue(struct survey *survey, struct surveyed_thread *thread, uint16_t cpu)
{
	leave_queue(survey, thread);
	thread->is_queued = true;
	thread->queue = cpu;
	survey->cpus[cpu].n_queued++;
	survey->cpus[cpu].was_queued_on = true;
}

static bool is_silent(const struct survey *survey, uint16_t cpu)
{
	return !survey->recording->cpus[cpu].has_records;
}

/* For a thread that turns out to have run since it was queued. */
static void note_unseen_run(struct survey *survey, const struct surveyed_thread *thread)
{
	survey->has_hidden_cpus |= thread->is_queued && is_silent(survey, thread->queue);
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

static void take_waking(struct survey *survey, const struct record *record)
{
	struct surveyed_thread *thread = use_thread(survey, record->task.tid);

	survey->wakings++;
	if (!thread)
		return;
	note_unseen_run(survey, thread);
	settle_waking(survey, thread, thread->waking.last_cpu);
	thread->waking = (struct waking){survey->number, record->time, record->cpu, record->to,
					 thread->is_running};
	if (!thread->is_running)
		join_queue(survey, thread, record->to);
}

static void take_wakeup(struct survey *survey, const struct record *record)
{
	struct surveyed_thread *thread = use_thread(survey, record->task.tid);

	survey->recording->outcome->wakeups++;
	if (!thread)
		return;
	if (!thread->waking.number)
		note_unseen_run(survey, thread);
	thread->waking.is_tentative = false;
	settle_waking(survey, thread, record->to);
	if (!thread->is_running)
		join_queue(survey, thread, record->to);
}

static void take_migration(struct survey *survey, const struct record *record)
{
	struct surveyed_thread *thread = use_thread(survey, record->task.tid);
	const struct waking *waking = thread ? &thread->waking : NULL;
	bool is_placing;

	if (!thread || thread->is_running)
		return;
	if (thread->is_queued)
		join_queue(survey, thread, record->to);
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
static void take_blocked_reason(struct survey *survey, const struct record *record)
{
	struct surveyed_thread *thread = use_thread(survey, record->task.tid);

	if (!thread || !record->number)
		return;
	thread->will_wait_for_disk = thread->is_running;
	if (thread->blocked_at)
		note_on_cpu(survey, thread->blocked_at, HINDSIGHT_DISK, 0);
	thread->blocked_at = 0;
}

static void switch_out(struct survey *survey, struct surveyed_thread *thread,
		       const struct record *record)
{
	struct waking *waking = &thread->waking;
	bool sleeps =
		!thread_state_is_runnable(record->state) && !thread_state_is_final(record->state);

	leave_queue(survey, thread);
	if (thread_state_is_runnable(record->state))
		join_queue(survey, thread, record->cpu);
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
}

static void switch_in(struct survey *survey, struct surveyed_thread *thread,
		      const struct record *record)
{
	if (thread->waking.number)
		settle_waking_by_run(survey, thread, record);
	leave_queue(survey, thread);
	thread->is_running = true;
	thread->blocked_at = 0;
}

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

/* The thread that the last switch put on the CPU is not the one that leaves it. */
static void take_break(struct survey *survey, const struct record *record)
{
	const struct surveyed_cpu *cpu = &survey->cpus[record->cpu];
	struct surveyed_thread *thread = use_thread(survey, cpu->holder);

	survey->recording->outcome->broken_switches++;
	if (thread) {
		thread->has_vanished = true;
		thread->is_running = false;
	}
	thread = use_thread(survey, record->task.tid);
	if (thread)
		leave_queue(survey, thread);
	if (cpu->n_queued > 0 && record->time - cpu->last_time > MAX_CREDIBLE_SILENCE) {
		note_on_cpu(survey, cpu->last_number, HINDSIGHT_GAP, record->cpu);
		note_on_cpu(survey, survey->number, HINDSIGHT_GAP_END, record->cpu);
	}
}

static void take_switch(struct survey *survey, const struct record *record)
{
	struct surveyed_cpu *cpu = &survey->cpus[record->cpu];
	uint32_t prev = record->task.tid;
	struct surveyed_thread *thread;

	if (unlikely(!cpu->is_settled)) {
		settle_holder(survey, record->cpu, &record->task);
		cpu->idle.is_idle = cpu->holder == 0;
		thread = use_thread(survey, cpu->holder);
		if (thread)
			thread->waking.is_early = true;
	} else if (prev != UNKNOWN_TID) {
		survey->checked_switches++;
		if (unlikely(prev != cpu->holder))
			take_break(survey, record);
	}
	/* In perf's own records, threads outside its PID namespace have the idle task's id. */
	survey->has_hidden_threads |= record->is_side_band && prev == 0 && record->other.tid == 0;

	thread = use_thread(survey, prev == UNKNOWN_TID ? cpu->holder : prev);
	if (thread)
		switch_out(survey, thread, record);
	thread = use_thread(survey, record->other.tid);
	if (thread)
		switch_in(survey, thread, record);
	cpu->holder = record->other.tid;
	cpu->last_switch = record->time;
	if (cpu->idle.is_idle != (cpu->holder == 0))
		*(cpu->idle.is_idle ? &cpu->idle.left_idle : &cpu->idle.went_idle) = record->time;
	cpu->idle.is_idle = cpu->holder == 0;
}

static void take_loss(struct survey *survey, const struct record *record)
{
	struct surveyed_cpu *cpu = &survey->cpus[record->cpu];
	struct surveyed_thread *holder = use_thread(survey, cpu->is_settled ? cpu->holder : 0);

	if (holder)
		holder->is_running = false;
	if (!cpu->is_settled)
		settle_holder(survey, record->cpu, NULL);
	note_on_cpu(survey, cpu->last_number, HINDSIGHT_GAP, record->cpu);
	cpu->is_settled = cpu->is_disputed = cpu->has_holder = false;
	cpu->unsettled_since = survey->number;
}

/* A file may tell a thread's name or its process only long after the thread has first run. */
static void introduce(struct survey *survey, const struct task *task,
		      struct fxt_string process_name)
{
	struct surveyed_thread *thread =
		process_name.size > 0 ? use_thread(survey, task->pid) : NULL;

	rebuilder_introduce(survey->rebuilder, task);
	if (thread && !thread->has_process_name)
		rebuilder_name_process(survey->rebuilder, task->pid, process_name);
	if (thread)
		thread->has_process_name = true;
}

static void take_current(struct survey *survey, const struct record *record)
{
	struct surveyed_cpu *cpu = &survey->cpus[record->cpu];
	const struct surveyed_thread *thread;

	if (record->current.pid)
		rebuilder_introduce(survey->rebuilder,
				    &(struct task){record->current.tid, record->current.pid});
	if (likely(cpu->is_settled) || record->type == RECORD_SWITCH)
		return;
	/* An export may file a wakeup under the woken thread's CPU. */
	thread = id_table_find(&survey->threads, record->current.tid);
	if (thread && thread->is_running)
		return;
	cpu->is_disputed |= cpu->has_holder && cpu->holder != record->current.tid;
	cpu->holder = record->current.tid;
	cpu->has_holder = true;
	rebuilder_introduce(survey->rebuilder, &record->current);
}

static void take_record(struct survey *survey, const struct record *record)
{
	survey->number++;
	if (record->current.tid != UNKNOWN_TID && !recording_has_foreign_ids(survey->recording))
		take_current(survey, record);

	if (record->type == RECORD_SWITCH)
		take_switch(survey, record);
	else if (record->type == RECORD_WAKING)
		take_waking(survey, record);
	else if (record->type == RECORD_WAKEUP || record->type == RECORD_WAKEUP_NEW)
		take_wakeup(survey, record);
	else if (record->type == RECORD_MIGRATION)
		take_migration(survey, record);
	else if (record->type == RECORD_BLOCKED_REASON)
		take_blocked_reason(survey, record);
	else if (record->type == RECORD_LOSS)
		take_loss(survey, record);
	else if (record->type == RECORD_NAME && !survey->recording->has_foreign_names)
		introduce(survey, &record->task, record->text);

	if (likely(record_has_cpu(record))) {
		survey->cpus[record->cpu].last_number = survey->number;
		survey->cpus[record->cpu].last_time = record->time;
	}
}

static enum schedule_part judge_part(const struct survey *survey)
{
	const struct recording *recording = survey->recording;
	uint64_t broken = recording->outcome->broken_switches;

	if (recording->counts[RECORD_SWITCH] == 0)
		return survey->wakings + recording->outcome->wakeups +
					       recording->counts[RECORD_MIGRATION] >
				       0
			       ? PART_WITHOUT_SWITCHES
			       : PART_WHOLE;
	if (recording->part == PART_SOME_THREADS || survey->has_hidden_threads ||
	    (recording->lacks_peers && recording->traced_switches == 0) ||
	    (broken > 0 && broken * FILTERED_SHARE >= survey->checked_switches))
		return PART_SOME_THREADS;
	return survey->has_hidden_cpus ? PART_SOME_CPUS : recording->part;
}

static void finish(struct survey *survey)
{
	struct import_outcome *outcome = survey->recording->outcome;
	struct surveyed_thread *thread;

	for (uint16_t cpu = 0; cpu < MAX_CPUS; cpu++)
		if (is_silent(survey, cpu))
			outcome->silent_cpus +=
				cpu < survey->recording->n_cpus || survey->cpus[cpu].was_queued_on;
		else if (!survey->cpus[cpu].is_settled)
			settle_holder(survey, cpu, NULL);
	ID_TABLE_FOREACH(thread, &survey->threads)
		settle_waking(survey, thread, thread->waking.last_cpu);
	survey->has_mostly_pulls = placements_usual(&survey->placements) == WAITED_ON_LAST_CPU;
	outcome->part = judge_part(survey);
	if (survey->recording->counts[RECORD_SWITCH] == 0)
		outcome->silent_cpus = 0;
	if (survey->recording->counts[RECORD_WAKEUP] == 0)
		outcome->wakeups += survey->wakings;
}

int survey_new(struct recording *recording, struct rebuilder *rebuilder, struct survey **ret)
{
	CLEANUP(survey_free) struct survey *survey = calloc(1, sizeof(*survey));
	struct record record;
	int r = 0;

	if (!survey || !(survey->notes = sorter_new(SORTER_MEMORY / 16)))
		return -ENOMEM;
	survey->recording = recording;
	survey->rebuilder = rebuilder;
	survey->threads = ID_TABLE(struct surveyed_thread);
	while (survey->error == 0 && (r = recording_next(recording, &record)) > 0)
		take_record(survey, &record);
	finish(survey);
	recording_rewind(recording);
	if (r < 0 || survey->error < 0)
		return survey->error ?: r;
	*ret = TAKE(survey);
	return 0;
}

void survey_free(struct survey *survey)
{
	if (!survey)
		return;
	sorter_free(survey->notes);
	id_table_clear(&survey->threads);
	free(survey);
}

int survey_next_note(struct survey *survey, uint64_t number, const struct hindsight **ret)
{
	if (!survey->note && survey->note_number != UINT64_MAX) {
		void *item = NULL;
		int r = sorter_next(survey->notes, &survey->note_number, &item);

		if (r < 0)
			return r;
		survey->note = item;
		survey->note_number = r > 0 ? survey->note_number : UINT64_MAX;
	}
	if (survey->note_number > number)
		return 0;
	if (survey->note->kind == HINDSIGHT_WAKEUP && survey->has_mostly_pulls)
		survey->note->cpu = survey->note->cpu_if_pulled;
	*ret = TAKE(survey->note);
	return 1;
}

bool survey_saw_vanish(const struct survey *survey, uint32_t tid)
{
	const struct surveyed_thread *thread = id_table_find(&survey->threads, tid);

	return thread && thread->has_vanished;
}
