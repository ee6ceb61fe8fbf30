/* SPDX-License-Identifier: MIT */

/* The records in the CPUs' rings, and the gaps between them. */

#include <string.h>

#include "daemon/capture/tracking.h"

_Static_assert(MAX_CPUS == 1 << CPU_BITS && MAX_TID >> (TID_BITS - 1) == 1,
	       "records and events disagree");
_Static_assert((int)RECORD_STATE_DEAD == (int)THREAD_DEAD, "records and events disagree");
_Static_assert((int)RECORD_WAKER_SOFTIRQ == (int)WAKER_SOFTIRQ, "records and events disagree");

/* The thread, under a stand-in name if its description was lost. This may move other threads. */
static inline struct thread_slot *require(struct tracker *tracker, uint32_t tid)
{
	struct thread_slot *thread = sched_state_thread(&tracker->state, tid);

	if (likely(thread || tid == 0))
		return thread;
	tracker_describe(tracker, thread_info_unknown(tid));
	tracker->maybe_dead++;
	return sched_state_thread(&tracker->state, tid);
}

/* Mends the stream when a thread turns out to be on a CPU that no switch put it on. */
static void put_on_cpu(struct tracker *tracker, uint16_t cpu, uint32_t tid, int16_t priority,
		       bool after_exec)
{
	const struct thread_slot *thread = require(tracker, tid), *current;
	struct event change;

	if (tracker->state.cpus[cpu].current == tid)
		return;
	if (thread && thread->activity == ACTIVITY_RUNNING)
		tracker_vacate(tracker, thread->cpu);

	change = sched_state_arrival(&tracker->state, cpu, tracker->time, tid, priority);
	current = sched_state_thread(&tracker->state, change.change.prev);
	if (current && after_exec && current->info->id.pid == tid) {
		/* It goes on under its leader's tid. */
		change.change.prev_state = THREAD_DEAD;
		tracker_end_spans(tracker, change.change.prev);
	}
	tracker_add(tracker, change);
}

static void open_gap(struct tracker *tracker, uint16_t cpu)
{
	if (!tracker->state.cpus[cpu].in_gap)
		tracker_add(tracker,
			    (struct event){.kind = EVENT_GAP, .cpu = cpu, .reason = LOSS_RING});
}

static void close_gap(struct tracker *tracker, uint16_t cpu)
{
	struct cpu_losses *losses = &tracker->losses[cpu];
	const struct event end = {
		.kind = EVENT_GAP_END,
		.cpu = cpu,
		.reason = LOSS_RING,
		.gap_end.lost = losses->known[LOST_EVENTS] - losses->reported[LOST_EVENTS],
		.gap_end.lost_switches =
			losses->known[LOST_SWITCHES] - losses->reported[LOST_SWITCHES],
	};

	if (end.gap_end.lost > 0 || end.gap_end.lost_switches > 0)
		open_gap(tracker, cpu);
	if (tracker->state.cpus[cpu].in_gap)
		tracker_add(tracker, end);
	memcpy(losses->reported, losses->known, sizeof(losses->known));
	tracker->maybe_dead += end.gap_end.lost_switches;
}

static void learn_total(struct tracker *tracker, uint16_t cpu, unsigned counter, uint64_t total)
{
	if (counter < N_LOST_COUNTERS && total > tracker->losses[cpu].known[counter])
		tracker->losses[cpu].known[counter] = total;
}

bool tracker_owes_gap(const struct tracker *tracker, uint16_t cpu, const __u64 *totals)
{
	for (unsigned counter = 0; counter < N_LOST_COUNTERS; counter++)
		if (totals[counter] > tracker->losses[cpu].reported[counter])
			return true;
	return tracker->state.cpus[cpu].in_gap;
}

void tracker_settle_gap(struct tracker *tracker, uint16_t cpu, const __u64 *totals)
{
	if (!tracker->state.cpus[cpu].in_gap)
		return;
	for (unsigned counter = 0; counter < N_LOST_COUNTERS; counter++)
		learn_total(tracker, cpu, counter, totals[counter]);
	close_gap(tracker, cpu);
	open_gap(tracker, cpu);
}

static inline struct event *next_event(struct tracker *tracker, enum event_kind kind, uint16_t cpu)
{
	struct event *event = event_batch_extend(&tracker->batch);

	if (unlikely(!event)) {
		record_error(tracker, -ENOMEM);
		return NULL;
	}
	*event = (struct event){.time = tracker->time, .kind = kind, .cpu = cpu};
	return event;
}

static inline void take_switch(struct tracker *tracker, const struct merged_record *record)
{
	uint32_t prev = body_tid(record->body), next = body_other(record->body);
	const struct cpu_slot *cpu = &tracker->state.cpus[record->cpu];
	enum thread_state state = MIN(body_detail(record->body), THREAD_STATE_UNKNOWN);
	struct thread_slot *incoming;
	struct event *event;

	if (unlikely(cpu->hard_interrupt || cpu->soft_interrupt))
		tracker_end_interrupts(tracker, record->cpu, true);
	if (unlikely(cpu->in_gap || cpu->current != prev)) {
		close_gap(tracker, record->cpu);
		put_on_cpu(tracker, record->cpu, prev, unpack_priority(record->priority), false);
	}
	incoming = require(tracker, next);
	if (unlikely(incoming && incoming->activity == ACTIVITY_RUNNING && next != prev))
		tracker_vacate(tracker, incoming->cpu);
	if (unlikely(thread_state_is_final(state)))
		tracker_end_spans(tracker, prev);

	event = next_event(tracker, EVENT_SWITCH, record->cpu);
	if (!event)
		return;
	event->change.prev = prev;
	event->change.next = next;
	event->change.prev_priority = unpack_priority(record->priority);
	event->change.next_priority = unpack_priority(body_extra(record->body));
	event->change.prev_state = state;
	sched_state_switch(&tracker->state, event, sched_state_thread(&tracker->state, prev),
			   incoming);
	tracker->maybe_dead += thread_state_is_final(state);
}

static inline void take_wakeup(struct tracker *tracker, const struct merged_record *record)
{
	uint32_t tid = body_tid(record->body), waker = body_other(record->body);
	bool new_thread = body_detail(record->body) & RECORD_NEW_THREAD;
	enum waker_kind kind = body_detail(record->body) & RECORD_WAKER_MASK;
	struct thread_slot *thread;
	struct event *event;

	require(tracker, waker);
	thread = require(tracker, tid);
	if (unlikely(!thread))
		return;
	/* A description would have revived the slot, so this new owner's was lost. */
	if (unlikely(new_thread && thread->activity == ACTIVITY_DEAD))
		tracker_describe(tracker, thread_info_unknown(tid));
	/* Woken before it could sleep, unless this is its second time: then it has run unseen. */
	if (thread->activity == ACTIVITY_RUNNING ||
	    (sched_state_is_waiting(&tracker->state, thread) && !thread->woken))
		return;

	event = next_event(tracker, EVENT_WAKEUP, body_extra(record->body));
	if (!event)
		return;
	event->wakeup.tid = tid;
	event->wakeup.waker = waker;
	event->wakeup.priority = unpack_priority(record->priority);
	event->wakeup.waker_kind = kind == WAKER_THREAD && waker == 0 ? WAKER_UNKNOWN : kind;
	event->wakeup.new_thread = new_thread;
	sched_state_place(&tracker->state, thread, ACTIVITY_WAITING, event->cpu,
			  event->wakeup.priority);
	thread->woken = true;
}

static void take_interrupt(struct tracker *tracker, const struct merged_record *record)
{
	const struct cpu_slot *cpu = &tracker->state.cpus[record->cpu];
	bool soft = (body_detail(record->body) & RECORD_SOURCE_MASK) == INTERRUPT_SOFT;
	bool begins = body_detail(record->body) & RECORD_BEGINS;
	uint16_t name;

	if (cpu->in_gap)
		return;
	if (begins || soft)
		tracker_end_interrupts(tracker, record->cpu, begins && soft);
	if (begins)
		name = interrupt_table_find(&tracker->interrupts, record->body);
	else
		name = soft ? cpu->soft_interrupt : cpu->hard_interrupt;
	if (name != NO_INTERRUPT)
		tracker_add(tracker, (struct event){.kind = EVENT_INTERRUPT,
						    .cpu = record->cpu,
						    .interrupt = {name, soft, begins}});
}

static void take_other(struct tracker *tracker, const struct merged_record *record)
{
	int16_t priority = unpack_priority(record->priority);
	uint32_t tid = body_tid(record->body);

	switch (body_kind(record->body)) {
	case RECORD_MIGRATION:
		if (require(tracker, tid))
			tracker_add(tracker,
				    (struct event){.kind = EVENT_MIGRATION,
						   .cpu = body_extra(record->body),
						   .migration = {tid, body_other(record->body),
								 priority}});
		break;
	case RECORD_RUNNING:
		if (!tracker->state.cpus[record->cpu].in_gap)
			put_on_cpu(tracker, record->cpu, tid, priority, true);
		break;
	case RECORD_INTERRUPT:
		take_interrupt(tracker, record);
		break;
	case RECORD_GAP:
		open_gap(tracker, record->cpu);
		break;
	case RECORD_LOST:
		learn_total(tracker, record->cpu, body_detail(record->body),
			    body_total(record->body));
		break;
	case RECORD_RESUME:
		close_gap(tracker, record->cpu);
		put_on_cpu(tracker, record->cpu, tid, priority, false);
		break;
	default:
		break;
	}
}

void tracker_take_records(struct tracker *tracker, const struct merged_record *records,
			  size_t count)
{
	for (const struct merged_record *record = records; count-- > 0; record++) {
		if (count >= THREAD_PREFETCH_DISTANCE)
			sched_state_prefetch(&tracker->state,
					     body_tid(record[THREAD_PREFETCH_DISTANCE].body),
					     body_other(record[THREAD_PREFETCH_DISTANCE].body));

		tracker->time = MAX(tracker->time, record->time);
		if (body_kind(record->body) == RECORD_SWITCH)
			take_switch(tracker, record);
		else if (body_kind(record->body) == RECORD_WAKEUP)
			take_wakeup(tracker, record);
		else
			take_other(tracker, record);
	}
	tracker_flush_if_full(tracker);
}
