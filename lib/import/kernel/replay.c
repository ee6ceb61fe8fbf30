/* SPDX-License-Identifier: MIT */

#include "import/kernel/replay.h"

#include "base/id-table.h"
#include "import/kernel/markers.h"
#include "import/kernel/survey.h"
#include "model/header.h"

struct replayed_cpu {
	uint32_t holder; /* 0 when idle, or UNKNOWN_TID */
	int16_t priority;
	bool is_first_slice;
	unsigned depth[2]; /* of hard interrupts, and of soft ones */
};

struct waker {
	uint32_t tid;
	enum waker_kind kind;
};

struct replayed_thread {
	uint32_t tid;
	bool is_woken; /* by a sched_waking, so that its sched_wakeup says nothing new */
	bool is_blocked;
	struct waker waker;
	struct stack *blocked_in;
};

struct replay {
	struct recording *recording;
	struct rebuilder *rebuilder;
	struct survey *survey;
	int error;
	bool interrupts_end; /* the file has their exits as well as their entries */
	uint64_t clock_time, wall_time;
	struct markers markers;
	struct id_table threads;
	struct replayed_cpu cpus[MAX_CPUS];
};

static struct replayed_thread *use_thread(struct replay *replay, uint32_t tid)
{
	struct replayed_thread *thread = id_table_find(&replay->threads, tid);

	if (likely(thread) || tid == 0)
		return thread;
	thread = id_table_ensure(&replay->threads, tid);
	record_error(replay, thread ? 0 : -ENOMEM);
	return thread;
}

/* As the record has it, or else as the switches show. The tid may still be UNKNOWN_TID. */
static struct task current_task(const struct replay *replay, const struct record *record)
{
	if (record->current.tid != UNKNOWN_TID && !recording_has_foreign_ids(replay->recording))
		return record->current;
	return (struct task){replay->cpus[record->cpu].holder, .priority = DEFAULT_PRIORITY};
}

static enum waker_kind context_of(const struct replay *replay, const struct record *record,
				  const struct replayed_thread *woken)
{
	const struct replayed_cpu *cpu = &replay->cpus[record->cpu];

	if (record->context != WAKER_UNKNOWN)
		return record->context;
	if (cpu->depth[0] > 0 || cpu->depth[1] > 0)
		return !replay->interrupts_end ? WAKER_UNKNOWN
		       : cpu->depth[0] > 0     ? WAKER_HARDIRQ
					       : WAKER_SOFTIRQ;
	/* Such a sleep is mostly ended by a device, whose interrupt lands on any thread. */
	return woken->is_blocked ? WAKER_UNKNOWN : WAKER_THREAD;
}

static struct waker find_waker(struct replay *replay, const struct record *record,
			       const struct replayed_thread *woken)
{
	enum waker_kind kind = context_of(replay, record, woken);
	struct task current = current_task(replay, record);

	if (replay->recording->hides_wakers)
		return (struct waker){0, WAKER_UNKNOWN};
	if (kind != WAKER_THREAD)
		return (struct waker){0, kind};
	if (current.tid == 0 || current.tid == UNKNOWN_TID || current.tid == woken->tid)
		return (struct waker){0, WAKER_UNKNOWN};
	rebuilder_introduce(replay->rebuilder, &current);
	return (struct waker){current.tid, kind};
}

static void wake(struct replay *replay, const struct task *task, uint16_t cpu, struct waker waker,
		 bool is_new)
{
	const struct recording *recording = replay->recording;

	/* The wait would seem to be on an idle CPU. Without it, the thread's time is unknown. */
	if (replay->cpus[cpu].holder == UNKNOWN_TID && recording->cpus[cpu].has_records &&
	    recording->outcome->part == PART_WHOLE)
		return;
	rebuilder_wakeup(replay->rebuilder, cpu, task, waker.kind, &(struct task){waker.tid},
			 is_new);
}

static void take_waking(struct replay *replay, const struct record *record)
{
	struct replayed_thread *thread = use_thread(replay, record->task.tid);

	if (!thread)
		return;
	thread->waker = find_waker(replay, record, thread);
	thread->is_woken = false;
}

static void take_wakeup(struct replay *replay, const struct record *record)
{
	struct replayed_thread *thread = use_thread(replay, record->task.tid);
	bool is_new = record->type == RECORD_WAKEUP_NEW;
	struct waker waker = {0, WAKER_UNKNOWN};

	if (!thread)
		return;
	if (thread->is_woken) {
		thread->is_woken = false;
		return;
	}
	/* It may fire on the thread's new CPU, on behalf of a waker whose record is missing. */
	if (is_new || record->cpu != record->to || replay->recording->counts[RECORD_WAKING] == 0)
		waker = find_waker(replay, record, thread);
	wake(replay, &record->task, record->to, waker, is_new);
}

static void take_blocked_reason(struct replay *replay, const struct record *record)
{
	struct replayed_thread *thread = use_thread(replay, record->task.tid);
	CLEANUP(bytes_done) struct bytes frame = {};
	char function[256];

	if (!thread || record->text.size == 0)
		return;
	snprintf(function, sizeof(function), "%.*s", (int)record->text.size, record->text.text);
	stack_unref(TAKE(thread->blocked_in));
	if (*function && stack_text_add(&frame, function, KERNEL_MODULE))
		record_error(replay,
			     frame.failed ? -ENOMEM
					  : stack_new(frame.data, frame.size, &thread->blocked_in));
}

static void switch_in(struct replay *replay, struct replayed_thread *thread, uint16_t cpu)
{
	CLEANUP(stack_unref) struct stack *frames = TAKE(thread->blocked_in);

	if (unlikely(frames) && thread->is_blocked)
		rebuilder_add(replay->rebuilder,
			      (struct event){.kind = EVENT_STACK,
					     .cpu = cpu,
					     .stack = {thread->tid, .moment = STACK_ASLEEP,
						       .frames = frames}});
	thread->is_woken = thread->is_blocked = false;
}

static struct task outgoing_task(const struct replay *replay, const struct record *record)
{
	const struct replayed_cpu *cpu = &replay->cpus[record->cpu];
	struct task task = record->task;

	if (task.tid == UNKNOWN_TID)
		return (struct task){cpu->holder == UNKNOWN_TID ? 0 : cpu->holder,
				     .priority = cpu->priority};
	if (task.tid == record->current.tid && !recording_has_foreign_ids(replay->recording))
		task.pid = record->current.pid;
	return task;
}

/* Whether the thread that leaves is known to have run since it came. */
static bool is_slice_certain(const struct replay *replay, const struct record *record, uint32_t tid)
{
	/* A tracer starts on one CPU after another, so this one is only the likeliest culprit. */
	if (replay->cpus[record->cpu].is_first_slice)
		return record->time == replay->recording->start;
	/* A filter shows a bystander only when it meets a chosen thread. */
	return replay->recording->outcome->part != PART_SOME_THREADS ||
	       !survey_saw_vanish(replay->survey, tid);
}

static void take_switch(struct replay *replay, const struct record *record, enum sleep_kind sleep)
{
	struct replayed_cpu *cpu = &replay->cpus[record->cpu];
	const struct task prev = outgoing_task(replay, record);
	struct replayed_thread *thread = id_table_find(&replay->threads, prev.tid);
	enum thread_state state =
		prev.tid == 0 && record->task.tid != 0 ? THREAD_RUNNABLE : record->state;

	if (unlikely(!is_slice_certain(replay, record, prev.tid)))
		rebuilder_put_on_cpu(replay->rebuilder, record->cpu, &(struct task){});
	if (state == THREAD_UNINTERRUPTIBLE && (thread = thread ?: use_thread(replay, prev.tid)))
		thread->is_blocked = true;
	rebuilder_switch(replay->rebuilder, record->cpu, &prev, state, sleep, &record->other);
	thread = id_table_find(&replay->threads, record->other.tid);
	if (thread)
		switch_in(replay, thread, record->cpu);
	*cpu = (struct replayed_cpu){record->other.tid, record->other.priority};
}

static void take_interrupt(struct replay *replay, const struct record *record, bool soft,
			   bool begins)
{
	unsigned *depth = &replay->cpus[record->cpu].depth[soft];
	struct event event = {.kind = EVENT_INTERRUPT,
			      .cpu = record->cpu,
			      .interrupt = {NO_INTERRUPT, soft, begins}};

	*depth = begins ? *depth + 1 : *depth - (*depth > 0);
	/* Another program's file may have only some kinds of interrupts, or only their entries. */
	if (!(replay->recording->outcome->categories & CATEGORY_IRQ))
		return;
	if (begins)
		event.interrupt.name = interrupt_number(record->text.text, record->text.size);
	rebuilder_add(replay->rebuilder, event);
}

/* Only a count of lost events vouches for a full buffer as a gap's cause. */
static enum loss_reason reason_for_gap(bool is_counted)
{
	return is_counted ? LOSS_RING : LOSS_OTHER;
}

static void end_gap(struct replay *replay, uint16_t cpu, uint64_t lost)
{
	rebuilder_add(replay->rebuilder, (struct event){.kind = EVENT_GAP_END,
							.cpu = cpu,
							.reason = reason_for_gap(lost > 0),
							.gap_end.lost = lost});
}

static void take_name(struct replay *replay, const struct record *record)
{
	struct task task = record->task;

	if (replay->recording->has_foreign_names)
		return;
	/* The tracepoints name threads themselves, and at the right times. */
	task.name_is_hint |=
		replay->recording->traced_switches > 0 && !replay->recording->names_apart;
	if (!task.name_is_hint)
		rebuilder_inherit_name(replay->rebuilder, task.tid, record->other.tid);
	rebuilder_name(replay->rebuilder, &task);
	rebuilder_name_process(replay->rebuilder, task.pid, record->text);
}

static void take_clock(struct replay *replay, const struct record *record)
{
	replay->clock_time = record->time;
	replay->wall_time = record->number;
	if (rebuilder_began(replay->rebuilder) && record->time <= replay->recording->end)
		rebuilder_add(replay->rebuilder, (struct event){record->time, EVENT_CLOCK,
								.wall_time = record->number});
}

static void take_record(struct replay *replay, const struct record *record, enum sleep_kind sleep)
{
	switch (record->type) {
	case RECORD_SWITCH:
		take_switch(replay, record, sleep);
		break;
	case RECORD_WAKING:
		take_waking(replay, record);
		break;
	case RECORD_WAKEUP:
	case RECORD_WAKEUP_NEW:
		take_wakeup(replay, record);
		break;
	case RECORD_MIGRATION:
		rebuilder_migration(replay->rebuilder, &record->task, record->from, record->to);
		break;
	case RECORD_BLOCKED_REASON:
		take_blocked_reason(replay, record);
		break;
	case RECORD_MARKER:
		markers_take(&replay->markers, replay->rebuilder, current_task(replay, record),
			     record);
		break;
	case RECORD_HARDIRQ_ENTRY:
	case RECORD_HARDIRQ_EXIT:
		take_interrupt(replay, record, false, record->type == RECORD_HARDIRQ_ENTRY);
		break;
	case RECORD_SOFTIRQ_ENTRY:
	case RECORD_SOFTIRQ_EXIT:
		take_interrupt(replay, record, true, record->type == RECORD_SOFTIRQ_ENTRY);
		break;
	case RECORD_LOSS:
		end_gap(replay, record->cpu, record->number);
		break;
	case RECORD_NAME:
		take_name(replay, record);
		break;
	case RECORD_CLOCK:
		take_clock(replay, record);
		break;
	case RECORD_OTHER:
	case N_RECORD_TYPES:
		break;
	}
}

static void put_holder(struct replay *replay, const struct hindsight *note, bool at_start)
{
	const struct recording *recording = replay->recording;
	struct task holder = {note->tid, 0, fxt_text(note->name), true, note->priority};

	if (recording->counts[RECORD_SWITCH] == 0 || recording->outcome->part == PART_SOME_THREADS)
		return;
	if (recording->names_apart)
		holder = rebuilder_task(replay->rebuilder, note->tid);
	replay->cpus[note->cpu] = (struct replayed_cpu){holder.tid, holder.priority, at_start};
	rebuilder_put_on_cpu(replay->rebuilder, note->cpu, &holder);
}

static void begin_gap(struct replay *replay, uint16_t cpu, bool is_counted)
{
	replay->cpus[cpu] = (struct replayed_cpu){UNKNOWN_TID};
	rebuilder_add(replay->rebuilder, (struct event){.kind = EVENT_GAP,
							.cpu = cpu,
							.reason = reason_for_gap(is_counted)});
}

static void wake_in_hindsight(struct replay *replay, const struct task *task, uint16_t cpu)
{
	struct replayed_thread *thread = use_thread(replay, task->tid);

	if (!thread)
		return;
	thread->is_woken = true;
	wake(replay, task, cpu, thread->waker, false);
}

/* Takes the record, which is NULL at the start, in the midst of its notes. */
static void take_with_notes(struct replay *replay, uint64_t number, const struct record *record)
{
	struct task subject = !record                         ? (struct task){}
			      : record->type == RECORD_SWITCH ? outgoing_task(replay, record)
							      : record->task;
	enum sleep_kind sleep = SLEEP_UNKNOWN;
	const struct hindsight *note;
	int r;

	while ((r = survey_next_note(replay->survey, number, &note)) > 0) {
		if (record && !hindsight_comes_first(note->kind))
			take_record(replay, TAKE(record), sleep);
		switch (note->kind) {
		case HINDSIGHT_GAP_END:
			end_gap(replay, note->cpu, 0);
			break;
		case HINDSIGHT_DISK:
			sleep = SLEEP_DISK;
			break;
		case HINDSIGHT_HOLDER:
			put_holder(replay, note, number == 0);
			break;
		case HINDSIGHT_WAKEUP:
			wake_in_hindsight(replay, &subject, note->cpu);
			break;
		case HINDSIGHT_GAP:
			begin_gap(replay, note->cpu, note->is_counted);
			break;
		}
	}
	record_error(replay, r);
	if (record)
		take_record(replay, record, sleep);
}

static json_object *header_of(const struct recording *recording)
{
	const struct import_outcome *outcome = recording->outcome;
	json_object *header = header_for_import(outcome->format, outcome->categories);
	struct import_limits limits = {outcome->part != PART_WHOLE,
				       recording->lacks_flags && !recording->hides_wakers};

	if (*recording->host)
		json_set_text(header, "host", recording->host);
	if (*recording->kernel)
		json_set_text(header, "kernel", recording->kernel);
	for (unsigned cpu = 0; cpu < MAX_CPUS; cpu++)
		if (!recording->cpus[cpu].has_records || recording->counts[RECORD_SWITCH] == 0)
			cpu_mask_add(&limits.unrecorded_cpus, cpu);
	header_set_import_limits(header, &limits);
	return header;
}

static void begin(struct replay *replay)
{
	const struct recording *recording = replay->recording;
	CLEANUP(json_object_put) json_object *header = header_of(recording);
	uint64_t wall_start = replay->wall_time - replay->clock_time + recording->start;

	rebuilder_begin(replay->rebuilder, recording->start, header);
	if (recording->topology && recording->counts[RECORD_SWITCH] > 0)
		rebuilder_add(replay->rebuilder, (struct event){.kind = EVENT_TOPOLOGY,
								.topology = recording->topology});
	if (replay->wall_time && (int64_t)wall_start > 0)
		rebuilder_add(replay->rebuilder,
			      (struct event){.kind = EVENT_CLOCK, .wall_time = wall_start});
	take_with_notes(replay, 0, NULL);
}

static int replay_records(struct replay *replay)
{
	struct record record;
	uint64_t number = 0;
	int r = 0;

	while (replay->error == 0 && !rebuilder_has_stopped(replay->rebuilder) &&
	       (r = recording_next(replay->recording, &record)) > 0) {
		number++;
		if (unlikely(!record_has_cpu(&record))) {
			take_record(replay, &record, SLEEP_UNKNOWN);
			continue;
		}
		if (unlikely(!rebuilder_began(replay->rebuilder)))
			begin(replay);
		if (replay->recording->names_apart) {
			record.task = rebuilder_task(replay->rebuilder, record.task.tid);
			record.other = rebuilder_task(replay->rebuilder, record.other.tid);
		}
		rebuilder_advance(replay->rebuilder, record.time);
		take_with_notes(replay, number, &record);
	}
	if (rebuilder_began(replay->rebuilder))
		rebuilder_advance(replay->rebuilder, replay->recording->end);
	return replay->error ?: MIN(r, 0);
}

static void replay_free(struct replay *replay)
{
	struct replayed_thread *thread;

	ID_TABLE_FOREACH(thread, &replay->threads)
		stack_unref(thread->blocked_in);
	id_table_clear(&replay->threads);
	markers_done(&replay->markers);
	survey_free(replay->survey);
	free(replay);
}

DEFINE_CLEANUP(struct replay *, replay_free)

static int replay_recording(struct recording *recording, struct rebuilder *rebuilder)
{
	CLEANUP(replay_free) struct replay *replay = calloc(1, sizeof(*replay));
	const uint64_t *counts = recording->counts;
	uint64_t entries = counts[RECORD_HARDIRQ_ENTRY] + counts[RECORD_SOFTIRQ_ENTRY];

	if (!replay)
		return -ENOMEM;
	replay->recording = recording;
	replay->rebuilder = rebuilder;
	replay->threads = ID_TABLE(struct replayed_thread);
	replay->clock_time = recording->clock_time;
	replay->wall_time = recording->wall_time;
	replay->interrupts_end =
		counts[RECORD_HARDIRQ_EXIT] + counts[RECORD_SOFTIRQ_EXIT] >= entries - entries / 10;
	for (size_t cpu = 0; cpu < MAX_CPUS; cpu++)
		replay->cpus[cpu].holder = UNKNOWN_TID;
	return survey_new(recording, rebuilder, &replay->survey) ?: replay_records(replay);
}

static bool has_schedule_or_markers(const struct recording *recording)
{
	for (int type = RECORD_SWITCH; type <= RECORD_MARKER; type++)
		if (recording->counts[type] > 0)
			return true;
	return false;
}

int import_recording(struct importer *importer,
		     int (*read)(struct importer *importer, struct recording *recording))
{
	CLEANUP(recording_free) struct recording *recording = recording_new(importer);
	int damage = recording ? read(importer, recording) : -ENOMEM;

	if (damage < 0 && !error_is_damage(damage))
		return damage;
	if (damage == 0 && !recording->is_text && !has_schedule_or_markers(recording) &&
	    recording->error == 0)
		return refuse(importer->outcome, "has no scheduler events", RECORD_THE_SCHEDULE);
	/*
	 * A binary file holds each CPU's events in blocks, so it is cut at another time for each.
	 */
	recording->ends_ragged |= damage < 0 && !recording->is_text;
	recording_finish(recording);
	return recording->error ?: replay_recording(recording, importer->rebuilder) ?: damage;
}
