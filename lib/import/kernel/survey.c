/* SPDX-License-Identifier: MIT */

#include "import/kernel/surveying.h"

/* A kernel may miss the odd switch. If one in this many is missing, a filter is at work. */
#define FILTERED_SHARE 5
/* Fewer of a sign than this could be chance. */
#define MIN_SIGNS 10
/* Beside a CPU that is in use, not all the others stay without an event for this long. */
#define MAX_QUIET_MACHINE NS_PER_SEC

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

static void count_on_cpu(struct survey *survey, const struct record *record)
{
	struct surveyed_cpu *cpu = &survey->cpus[record->cpu];

	survey->last_number = survey->number;
	if (cpu->n_records++ == 0) {
		cpu->first_number = survey->number;
		/* A loss has a gap of its own. */
		cpu->began_late &= record->type != RECORD_LOSS;
	}
	if (record->type == RECORD_SWITCH || record->type == RECORD_LOSS ||
	    !recording_has_several_buffers(survey->recording)) {
		cpu->last_number = survey->number;
		cpu->last_time = record->time;
	}
}

static void take_record(struct survey *survey, const struct record *record)
{
	survey->number++;
	if (record->current.tid != UNKNOWN_TID && !recording_has_foreign_ids(survey->recording))
		survey_current(survey, record);

	if (record->type == RECORD_SWITCH)
		survey_switch(survey, record);
	else if (record->type == RECORD_WAKING)
		survey_waking(survey, record);
	else if (record->type == RECORD_WAKEUP || record->type == RECORD_WAKEUP_NEW)
		survey_wakeup(survey, record);
	else if (record->type == RECORD_MIGRATION)
		survey_migration(survey, record);
	else if (record->type == RECORD_BLOCKED_REASON)
		survey_blocked_reason(survey, record);
	else if (record->type == RECORD_LOSS)
		survey_loss(survey, record);
	else if (record->type == RECORD_NAME && !survey->recording->has_foreign_names)
		introduce(survey, &record->task, record->text);

	if (likely(record_has_cpu(record)))
		count_on_cpu(survey, record);
}

static bool has_only_some_threads(const struct survey *survey)
{
	const struct recording *recording = survey->recording;
	const struct signs *signs = &survey->signs;
	uint64_t broken = recording->outcome->broken_switches;

	if (recording->part == PART_SOME_THREADS || signs->has_hidden_threads ||
	    (recording->lacks_peers && recording->traced_switches == 0))
		return true;
	if (signs->stray_wakeups >= MIN_SIGNS &&
	    signs->stray_wakeups * FILTERED_SHARE >= signs->checked_wakeups)
		return true;
	/*
	 * perf reports a switch only if a chosen thread leaves, and other filters if one comes or
	 * leaves.
	 */
	return broken > 0 &&
	       (broken * FILTERED_SHARE >= signs->checked_switches ||
		(broken > 1 && signs->has_left_idle_unseen && !signs->has_left_idle) ||
		(signs->switches >= MIN_SIGNS && (signs->in_all[0].tid || signs->in_all[1].tid)));
}

/* Counts those that the file mentions or passes over, but has no record from. */
static unsigned count_silent_cpus(const struct survey *survey, unsigned *ret_heard)
{
	unsigned silent = 0, heard = 0;

	for (unsigned cpu = MAX_CPUS; cpu-- > 0;)
		if (!is_silent(survey, cpu))
			heard++;
		else
			silent += heard > 0 || cpu < survey->recording->n_cpus ||
				  survey->cpus[cpu].was_queued_on;
	*ret_heard = heard;
	return silent;
}

/* For a file with records from one CPU. */
static bool lacks_other_cpus(const struct survey *survey)
{
	const struct recording *recording = survey->recording;

	/* A thread that its CPU left waiting while it idled has been running on another. */
	if (survey->signs.has_idled_with_waiter && recording->outcome->losses == 0)
		return true;
	return recording->outcome->silent_cpus > 0 && survey->signs.switches >= MIN_SIGNS &&
	       recording->end - recording->start > MAX_QUIET_MACHINE;
}

static void judge(const struct survey *survey, struct import_outcome *outcome)
{
	const struct signs *signs = &survey->signs;
	unsigned heard;

	if (survey->recording->counts[RECORD_WAKEUP] == 0)
		outcome->wakeups += survey->wakings;
	if (signs->switches == 0) {
		if (outcome->wakeups + survey->recording->counts[RECORD_MIGRATION] > 0)
			outcome->part = PART_WITHOUT_SWITCHES;
		return;
	}
	outcome->silent_cpus = count_silent_cpus(survey, &heard);
	if (has_only_some_threads(survey))
		outcome->part = PART_SOME_THREADS;
	else if (signs->has_run_on_silent_cpu || (heard == 1 && lacks_other_cpus(survey)))
		outcome->part = PART_SOME_CPUS;
	else
		outcome->part = survey->recording->part;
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
	survey_finish_threads(survey);
	judge(survey, recording->outcome);
	survey_finish_cpus(survey);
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
	if (!survey->note || survey->note_number > number)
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
