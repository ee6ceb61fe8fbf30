/* SPDX-License-Identifier: MIT */

#include "stream/repair.h"

void repair_init(struct repair *repair)
{
	sched_state_init(&repair->state);
}

void repair_reset(struct repair *repair)
{
	event_batch_done(&repair->batch);
	sched_state_reset(&repair->state);
	repair->error = 0;
}

/* For an event that keeps the promises as it is. */
static void emit(struct repair *repair, struct event event)
{
	event.time = repair->time;
	record_error(repair, event_batch_add(&repair->batch, &event));
	record_error(repair, sched_state_apply(&repair->state, &event));
}

static void end_gap(struct repair *repair, uint16_t cpu)
{
	const struct cpu_slot *slot = sched_state_cpu(&repair->state, cpu);

	if (slot->in_gap)
		emit(repair,
		     (struct event){.kind = EVENT_GAP_END, .cpu = cpu, .reason = slot->gap_reason});
}

void repair_end_spans(struct repair *repair, uint32_t tid)
{
	const struct span_stack *stack;

	while ((stack = id_table_find(&repair->state.spans, tid)) && stack->depth > 0)
		emit(repair, span_edge(tid, stack->spans[stack->depth - 1], APP_END, 0));
}

/* Adds a switch whose threads are in the right places, after what must end before it. */
static void emit_switch(struct repair *repair, struct event event)
{
	sched_state_interrupt_edges(&repair->state, event.cpu, false, 0, repair_write, repair);
	if (thread_state_is_final(event.change.prev_state))
		repair_end_spans(repair, event.change.prev);
	emit(repair, event);
}

static void take_off_cpu(struct repair *repair, uint32_t tid)
{
	const struct thread_slot *thread = sched_state_thread(&repair->state, tid);

	if (thread && thread->activity == ACTIVITY_RUNNING)
		emit_switch(repair, sched_state_vacate(&repair->state, thread->cpu, 0));
}

/* Describes a thread that is not known, and with revive one that has exited and yet acts again. */
static void require_thread(struct repair *repair, uint32_t tid, bool revive)
{
	const struct thread_slot *thread = sched_state_thread(&repair->state, tid);
	CLEANUP(thread_info_unref) struct thread_info *info = NULL;

	if (thread ? !revive || thread->activity != ACTIVITY_DEAD : tid == 0)
		return;
	info = thread ? thread_info_ref(thread->info) : thread_info_unknown(tid);
	repair->stand_ins += !thread;
	if (info)
		emit(repair, (struct event){.kind = EVENT_THREAD, .thread = info});
	else
		record_error(repair, -ENOMEM);
}

void repair_put_on_cpu(struct repair *repair, uint16_t cpu, uint32_t tid, int16_t priority,
		       enum thread_state state)
{
	struct event arrival;

	if (repair->state.cpus[cpu].current == tid)
		return;
	require_thread(repair, tid, true);
	take_off_cpu(repair, tid);
	arrival = sched_state_vacate(&repair->state, cpu, 0);
	arrival.change.next = tid;
	arrival.change.next_priority = priority;
	arrival.change.prev_state = arrival.change.prev ? state : THREAD_RUNNABLE;
	if (arrival.change.prev == 0)
		arrival.change.prev_priority = DEFAULT_PRIORITY;
	emit_switch(repair, arrival);
}

static void take_switch(struct repair *repair, const struct event *event)
{
	const struct thread_slot *current =
		sched_state_thread(&repair->state, repair->state.cpus[event->cpu].current);
	uint32_t prev = event->change.prev, next = event->change.next;

	/* A thread that calls exec takes its process's id for its tid, while it runs. */
	repair->unreported_switches +=
		current && current->tid != prev && current->info->id.pid != prev;
	end_gap(repair, event->cpu);
	repair_put_on_cpu(repair, event->cpu, prev, event->change.prev_priority,
			  THREAD_STATE_UNKNOWN);
	if (prev == next && prev != 0)
		return;
	require_thread(repair, next, true);
	take_off_cpu(repair, next);
	emit_switch(repair, *event);
}

static void take_wakeup(struct repair *repair, struct event event)
{
	const struct thread_slot *thread = sched_state_thread(&repair->state, event.wakeup.tid);

	if (event.wakeup.waker_kind != WAKER_THREAD)
		event.wakeup.waker = 0;
	else if (event.wakeup.waker == 0)
		event.wakeup.waker_kind = WAKER_UNKNOWN;
	/* A description would have revived the tid, so that of its new owner was lost. */
	if (thread && thread->activity == ACTIVITY_DEAD && event.wakeup.new_thread)
		emit(repair, (struct event){.kind = EVENT_THREAD_GONE, .gone_tid = thread->tid});
	require_thread(repair, event.wakeup.waker, false);
	require_thread(repair, event.wakeup.tid, true);

	/*
	 * A thread that is running or preempted was woken before it could sleep, which starts no
	 * wait. One that had been woken already must have run and slept since, so that wakeup is
	 * kept.
	 */
	thread = sched_state_thread(&repair->state, event.wakeup.tid);
	if (thread && thread->activity != ACTIVITY_RUNNING &&
	    (!sched_state_is_waiting(&repair->state, thread) ||
	     (thread->woken && !event.synthetic)))
		emit(repair, event);
}

void repair_put_on_queue(struct repair *repair, uint16_t cpu, uint32_t tid, int16_t priority)
{
	struct thread_slot *thread;

	repair_add(repair, (struct event){.kind = EVENT_WAKEUP,
					  .synthetic = true,
					  .cpu = cpu,
					  .wakeup = {.tid = tid, .priority = priority}});
	/* It may have been preempted, so a wakeup that follows shows no missing run. */
	thread = sched_state_thread(&repair->state, tid);
	if (thread)
		thread->woken = false;
}

/* An end need not name its interrupt. */
static void take_interrupt(struct repair *repair, struct event event)
{
	const struct cpu_slot *cpu = &repair->state.cpus[event.cpu];
	bool soft = event.interrupt.soft, begins = event.interrupt.begins;
	struct event end = {.kind = EVENT_INTERRUPT, .synthetic = true, .cpu = event.cpu};

	if (cpu->in_gap)
		return;
	/* Only a hard one nests in a soft one, so any other that is open has ended unreported. */
	if ((begins || soft) && (end.interrupt.name = cpu->hard_interrupt) != NO_INTERRUPT)
		emit(repair, end);
	end.interrupt.soft = true;
	if (begins && soft && (end.interrupt.name = cpu->soft_interrupt) != NO_INTERRUPT)
		emit(repair, end);
	if (!begins)
		event.interrupt.name = soft ? cpu->soft_interrupt : cpu->hard_interrupt;
	if (event.interrupt.name != NO_INTERRUPT)
		emit(repair, event);
}

static void take_app(struct repair *repair, const struct event *event)
{
	const struct span_stack *stack = id_table_find(&repair->state.spans, event->app.tid);
	size_t depth = stack ? stack->depth : 0;

	if (event->app.kind == APP_END &&
	    (depth == 0 || span_stack_find(stack, &event->app.data->category) != depth))
		return;
	if (event->app.kind == APP_BEGIN && depth == MAX_SPAN_DEPTH)
		repair_end_spans(repair, event->app.tid);
	require_thread(repair, event->app.tid, event->app.kind == APP_BEGIN);
	emit(repair, *event);
}

static void end_thread(struct repair *repair, uint32_t tid)
{
	repair_end_spans(repair, tid);
	take_off_cpu(repair, tid);
}

static void take_description(struct repair *repair, const struct event *event)
{
	const struct thread_slot *thread =
		sched_state_thread(&repair->state, event->thread->id.tid);

	if (thread && thread->activity != ACTIVITY_DEAD &&
	    thread_info_equal(thread->info, event->thread))
		return;
	if (thread && (event->exited || !thread_info_continues(thread->info, event->thread)))
		end_thread(repair, thread->tid);
	emit(repair, *event);
}

static void take_gap_edge(struct repair *repair, const struct event *event)
{
	if (event->cpu != ALL_CPUS)
		end_gap(repair, ALL_CPUS);
	if (event->kind == EVENT_GAP)
		end_gap(repair, event->cpu);
	else if (!sched_state_cpu(&repair->state, event->cpu)->in_gap && event_lost(event) > 0)
		emit(repair,
		     (struct event){.kind = EVENT_GAP, .cpu = event->cpu, .reason = event->reason});
	if (event->kind == EVENT_GAP || sched_state_cpu(&repair->state, event->cpu)->in_gap)
		emit(repair, *event);
}

void repair_add(struct repair *repair, struct event event)
{
	const struct event_kind_info *kind = &event_kinds[event.kind];

	repair_advance(repair, event.time);
	if (kind->category || kind->n_tids > 0 || event.kind == EVENT_THREAD)
		end_gap(repair, ALL_CPUS);

	switch (event.kind) {
	case EVENT_SWITCH:
		take_switch(repair, &event);
		break;
	case EVENT_WAKEUP:
		take_wakeup(repair, event);
		break;
	case EVENT_MIGRATION:
	case EVENT_BUDGET:
		require_thread(repair, event.tids[0], true);
		if (event.tids[0] != 0)
			emit(repair, event);
		break;
	case EVENT_STACK:
		require_thread(repair, event.stack.tid, false);
		if (event.stack.tid != 0)
			emit(repair, event);
		break;
	case EVENT_INTERRUPT:
		take_interrupt(repair, event);
		break;
	case EVENT_APP:
		take_app(repair, &event);
		break;
	case EVENT_THREAD:
		take_description(repair, &event);
		break;
	case EVENT_THREAD_GONE:
		end_thread(repair, event.gone_tid);
		if (sched_state_thread(&repair->state, event.gone_tid))
			emit(repair, event);
		break;
	case EVENT_GAP:
	case EVENT_GAP_END:
		take_gap_edge(repair, &event);
		break;
	case EVENT_THROTTLE:
	case EVENT_STEAL:
	case EVENT_FREQUENCY:
	case EVENT_LOSS:
	case EVENT_CATEGORIES:
	case EVENT_CLOCK:
	case EVENT_TOPOLOGY:
	case EVENT_FILE_BEGIN:
	case EVENT_FILE_END:
		emit(repair, event);
		break;
	}
}

int repair_write(void *userdata, const struct event *events, size_t count)
{
	struct repair *repair = userdata;

	for (size_t i = 0; i < count; i++)
		repair_add(repair, events[i]);
	return repair->error;
}
