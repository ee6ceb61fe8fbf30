/* SPDX-License-Identifier: MIT */

/* The notes in the buffer that all CPUs share. */

#include "base/clock.h"
#include "daemon/capture/tracking.h"
#include "daemon/stacks/callers.h"

/* Takes over the reference, which is NULL if memory ran out. Returns the thread, or NULL. */
static struct thread_slot *describe(struct tracker *tracker, struct thread_info *info,
				    struct sleep sleep)
{
	struct thread_slot *thread = NULL;

	record_error(&tracker->out, info ? 0 : -ENOMEM);
	if (info) {
		repair_add(&tracker->out,
			   (struct event){.kind = EVENT_THREAD, .thread = info, .sleep = sleep});
		thread = sched_state_thread(&tracker->out.state, info->id.tid);
	}
	if (thread)
		thread->tag = 0; /* the sweep starts anew with it */
	thread_info_unref(info);
	return thread;
}

static void describe_in(struct tracker *tracker, const struct thread_info *info,
			struct cgroup_info *cgroup)
{
	struct thread_identity id = info->id;

	id.cgroup = cgroup;
	describe(tracker, thread_info_new(&id, info->name, thread_info_process_name(info)),
		 (struct sleep){});
}

void tracker_follow_names(struct tracker *tracker)
{
	const struct thread_slot *thread;
	struct cgroup_info *named;

	if (!pod_names_take_news(tracker->cgroups.pods))
		return;
	/* It may hold a cgroup that has no thread now. */
	cgroup_cache_clear(&tracker->cgroups);
	ID_TABLE_FOREACH(thread, &tracker->out.state.threads)
		if (thread->activity != ACTIVITY_DEAD && thread->info->id.cgroup &&
		    (named = identity_find_names(&tracker->cgroups, thread->info->id.cgroup)))
			describe_in(tracker, thread->info, named);
}

/* The kernel reports one thread when it moves a whole process. */
static void move_process(struct tracker *tracker, struct thread_identity moved)
{
	const struct thread_slot *thread;

	ID_TABLE_FOREACH(thread, &tracker->out.state.threads) {
		const struct thread_identity *id = &thread->info->id;

		if (id->pid == moved.pid && id->process_start_time == moved.process_start_time &&
		    thread->activity != ACTIVITY_DEAD)
			describe_in(tracker, thread->info, moved.cgroup);
	}
}

static void take_thread(struct tracker *tracker, const struct thread_note *note)
{
	const struct sleep sleep = {note->sleep_kind % N_SLEEP_KINDS,
				    sleep_is_on_futex(note->sleep_kind) ? note->futex : 0};
	struct thread_slot *thread =
		note->tid ? describe(tracker, identity_from_note(&tracker->cgroups, note), sleep)
			  : NULL;

	if (!thread)
		return;
	if (thread->activity == ACTIVITY_OFF && (note->note.flags & THREAD_NOTE_RUNNABLE))
		repair_put_on_queue(&tracker->out, note->note.cpu, note->tid,
				    unpack_priority(note->note.priority));
	if (note->note.flags & THREAD_NOTE_PROCESS_MOVED)
		move_process(tracker, thread->info->id);
}

static uint32_t to_microseconds(uint64_t ns)
{
	return MIN(ns / NS_PER_US, STILL_THROTTLED - 1);
}

static void take_throttle(struct tracker *tracker, const struct throttle_note *note)
{
	CLEANUP(cgroup_info_unref) struct cgroup_info *cgroup = quota_from_note(note);
	struct event event = {.kind = EVENT_THROTTLE, .cpu = note->note.cpu % MAX_CPUS};

	if (!cgroup) {
		record_error(&tracker->out, -ENOMEM);
		return;
	}
	event.throttle.cgroup = cgroup;
	event.throttle.began_us_ago = to_microseconds(note->note.value);
	event.throttle.ended_us_ago = note->ended_ago == THROTTLE_GOES_ON
					      ? STILL_THROTTLED
					      : to_microseconds(note->ended_ago);
	repair_add(&tracker->out, event);
}

static void take_budget(struct tracker *tracker, const struct budget_note *note)
{
	uint32_t ends_in = note->note.value ? to_microseconds(note->note.value) : STILL_THROTTLED;

	repair_add(&tracker->out, (struct event){.kind = EVENT_BUDGET,
						 .cpu = note->note.cpu % MAX_CPUS,
						 .budget = {note->tid & MAX_TID, ends_in}});
}

static void take_stack(struct tracker *tracker, const struct stack_note *note)
{
	CLEANUP(stack_unref)
	struct stack *frames = kernel_stack_from_note(&tracker->kernel_stacks, note);
	struct event event = {.kind = EVENT_STACK, .cpu = note->note.cpu % MAX_CPUS};

	record_error(&tracker->out, frames ? 0 : -ENOMEM);
	if (!frames)
		return;
	event.stack = (typeof(event.stack)){
		.tid = note->tid & MAX_TID,
		.detail = MIN(note->note.value, MAX_STACK_DETAIL),
		.moment = note->note.flags & STACK_NOTE_RUNNING  ? STACK_RUNNING
			  : note->note.flags & STACK_NOTE_WAKING ? STACK_WAKING
								 : STACK_ASLEEP,
		.on_request = note->note.flags & STACK_NOTE_ON_REQUEST,
		.awaits_callers =
			note->ticket && callers_expect(tracker->callers, note->ticket, frames),
		.frames = frames,
	};
	repair_add(&tracker->out, event);
}

/* Nothing runs or waits while the machine sleeps, and afterwards all is as it was. */
static void take_suspend(struct tracker *tracker, uint64_t end)
{
	CLEANUP(event_batch_done) struct event_batch before = {};
	struct event gap = {.kind = EVENT_GAP, .cpu = ALL_CPUS, .reason = LOSS_SUSPEND};

	record_error(&tracker->out, sched_state_replay(&tracker->out.state, tracker->out.time,
						       event_batch_append, &before));
	repair_add(&tracker->out, gap);
	repair_advance(&tracker->out, end);
	gap.kind = EVENT_GAP_END;
	repair_add(&tracker->out, gap);
	for (size_t i = 0; i < before.count; i++) {
		struct event *event = &before.events[i];

		if (event->kind == EVENT_CLOCK)
			event->wall_time = tracker->out.time + tracker->out.state.wall_offset;
		if (event->kind == EVENT_WAKEUP)
			repair_put_on_queue(&tracker->out, event->cpu, event->wakeup.tid,
					    event->wakeup.priority);
		else
			repair_add(&tracker->out, *event);
	}
}

void tracker_take_note(struct tracker *tracker, const struct note *note)
{
	const struct merged_record record = {note->time, note->value, note->cpu,
					     record_tag(note->flags, note->priority)};

	repair_advance(&tracker->out, note->time);
	if (note->kind == NOTE_THREAD)
		take_thread(tracker, (const struct thread_note *)note);
	else if (note->kind == NOTE_RECORD)
		tracker_take_records(tracker, &record, 1);
	else if (note->kind == NOTE_SUSPEND)
		take_suspend(tracker, note->value);
	else if (note->kind == NOTE_THROTTLE)
		take_throttle(tracker, (const struct throttle_note *)note);
	else if (note->kind == NOTE_BUDGET)
		take_budget(tracker, (const struct budget_note *)note);
	else if (note->kind == NOTE_STACK && note->time == tracker->out.time)
		/* One that has come late could be taken for that of a later sleep. */
		take_stack(tracker, (const struct stack_note *)note);
	else if (note->kind == NOTE_STEAL)
		repair_add(&tracker->out, (struct event){.kind = EVENT_STEAL,
							 .cpu = note->cpu % MAX_CPUS,
							 .stolen = note->value});
	else if (note->kind == NOTE_DEVICE)
		interrupt_table_take_note(&tracker->interrupts, (const struct device_note *)note);
	tracker_flush_if_full(tracker);
}
