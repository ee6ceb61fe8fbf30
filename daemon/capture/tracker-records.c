/* SPDX-License-Identifier: MIT */

/* The records in the CPUs' rings, and the gaps between them. */

#include <string.h>

#include "daemon/capture/tracking.h"

_Static_assert(MAX_CPUS == 1 << CPU_BITS && MAX_TID >> (TID_BITS - 1) == 1,
	       "records and events disagree");

static const enum thread_state thread_states[] = {
	[RECORD_STATE_RUNNABLE] = THREAD_RUNNABLE,
	[RECORD_STATE_PREEMPTED] = THREAD_PREEMPTED,
	[RECORD_STATE_SLEEPING] = THREAD_SLEEPING,
	[RECORD_STATE_UNINTERRUPTIBLE] = THREAD_UNINTERRUPTIBLE,
	[RECORD_STATE_IDLE] = THREAD_IDLE,
	[RECORD_STATE_STOPPED] = THREAD_STOPPED,
	[RECORD_STATE_TRACED] = THREAD_TRACED,
	[RECORD_STATE_PARKED] = THREAD_PARKED,
	[RECORD_STATE_ZOMBIE] = THREAD_ZOMBIE,
	[RECORD_STATE_DEAD] = THREAD_DEAD,
};

static const enum waker_kind waker_kinds[RECORD_WAKER_MASK + 1] = {
	[RECORD_WAKER_UNKNOWN] = WAKER_UNKNOWN,
	[RECORD_WAKER_THREAD] = WAKER_THREAD,
	[RECORD_WAKER_HARDIRQ] = WAKER_HARDIRQ,
	[RECORD_WAKER_SOFTIRQ] = WAKER_SOFTIRQ,
};

static void open_gap(struct tracker *tracker, uint16_t cpu)
{
	if (!tracker->out.state.cpus[cpu].in_gap)
		repair_add(&tracker->out,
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

	tracker->sweeps_due = event_lost(&end) > 0 ? 2 : tracker->sweeps_due;
	repair_add(&tracker->out, end);
	memcpy(losses->reported, losses->known, sizeof(losses->known));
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
	return tracker->out.state.cpus[cpu].in_gap;
}

void tracker_settle_gap(struct tracker *tracker, uint16_t cpu, const __u64 *totals)
{
	if (!tracker->out.state.cpus[cpu].in_gap)
		return;
	for (unsigned counter = 0; counter < N_LOST_COUNTERS; counter++)
		learn_total(tracker, cpu, counter, totals[counter]);
	close_gap(tracker, cpu);
	open_gap(tracker, cpu);
}

static inline void take_switch(struct tracker *tracker, const struct merged_record *record)
{
	enum sleep_kind kind = (body_extra(record->body) >> RECORD_SLEEP_SHIFT) % N_SLEEP_KINDS;
	uint8_t futex = sleep_is_on_futex(kind) ? body_detail(record->body) : 0;
	uint8_t detail = futex ? RECORD_STATE_SLEEPING : body_detail(record->body);
	enum thread_state state =
		detail < ELEMENTS(thread_states) ? thread_states[detail] : THREAD_STATE_UNKNOWN;
	struct event *event;

	if (unlikely(tracker->out.state.cpus[record->cpu].in_gap))
		close_gap(tracker, record->cpu);
	event = repair_reserve(&tracker->out);
	if (unlikely(!event))
		return;
	*event = (struct event){tracker->out.time, EVENT_SWITCH, .cpu = record->cpu};
	event->change.prev = body_tid(record->body);
	event->change.next = body_other(record->body);
	event->change.prev_priority = unpack_priority(record->tag);
	event->change.next_priority = unpack_priority(body_extra(record->body));
	event->change.prev_state = state;
	event->change.sleep = (struct sleep){kind, futex};
	repair_commit(&tracker->out, event);
	tracker->maybe_dead += thread_state_is_final(state);
}

static inline void take_wakeup(struct tracker *tracker, const struct merged_record *record)
{
	struct event *event = repair_reserve(&tracker->out);

	if (unlikely(!event))
		return;
	*event = (struct event){tracker->out.time, EVENT_WAKEUP, .cpu = body_extra(record->body)};
	event->wakeup.tid = body_tid(record->body);
	event->wakeup.waker = body_other(record->body);
	event->wakeup.priority = unpack_priority(record->tag);
	event->wakeup.waker_kind = waker_kinds[body_detail(record->body) & RECORD_WAKER_MASK];
	event->wakeup.new_thread = body_detail(record->body) & RECORD_NEW_THREAD;
	event->wakeup.via = body_detail(record->body) >> RECORD_VIA_SHIFT;
	repair_commit(&tracker->out, event);
}

static void take_interrupt(struct tracker *tracker, const struct merged_record *record)
{
	bool soft = (body_detail(record->body) & RECORD_SOURCE_MASK) == INTERRUPT_SOFT;
	bool begins = body_detail(record->body) & RECORD_BEGINS;
	uint16_t name =
		begins ? interrupt_table_find(&tracker->interrupts, record->body) : NO_INTERRUPT;

	repair_add(&tracker->out, (struct event){.kind = EVENT_INTERRUPT,
						 .cpu = record->cpu,
						 .interrupt = {name, soft, begins}});
}

/* After an exec, a thread that was not its process's leader goes on under the leader's tid. */
static void take_running(struct tracker *tracker, uint16_t cpu, uint32_t tid, int16_t priority)
{
	const struct thread_slot *current =
		sched_state_thread(&tracker->out.state, tracker->out.state.cpus[cpu].current);

	if (!tracker->out.state.cpus[cpu].in_gap)
		repair_put_on_cpu(&tracker->out, cpu, tid, priority,
				  current && current->info->id.pid == tid ? THREAD_DEAD
									  : THREAD_STATE_UNKNOWN);
}

static void take_other(struct tracker *tracker, const struct merged_record *record)
{
	int16_t priority = unpack_priority(record->tag);
	uint32_t tid = body_tid(record->body);

	switch (tag_kind(record->tag)) {
	case RECORD_MIGRATION:

		repair_add(&tracker->out,
			   (struct event){.kind = EVENT_MIGRATION,
					  .cpu = body_extra(record->body),
					  .migration = {tid, body_other(record->body), priority}});
		break;
	case RECORD_RUNNING:
		take_running(tracker, record->cpu, tid, priority);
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
		repair_put_on_cpu(&tracker->out, record->cpu, tid, priority, THREAD_STATE_UNKNOWN);
		break;
	case RECORD_SWITCH: /* the caller takes these two */
	case RECORD_WAKEUP:
	case N_RECORD_KINDS:
		break;
	}
}

void tracker_take_records(struct tracker *tracker, const struct merged_record *records,
			  size_t count)
{
	for (const struct merged_record *record = records; count-- > 0; record++) {
		if (count >= THREAD_PREFETCH_DISTANCE)
			sched_state_prefetch(&tracker->out.state,
					     body_tid(record[THREAD_PREFETCH_DISTANCE].body),
					     body_other(record[THREAD_PREFETCH_DISTANCE].body));

		repair_advance(&tracker->out, record->time);
		if (tag_kind(record->tag) == RECORD_SWITCH)
			take_switch(tracker, record);
		else if (tag_kind(record->tag) == RECORD_WAKEUP)
			take_wakeup(tracker, record);
		else
			take_other(tracker, record);
	}
	tracker_flush_if_full(tracker);
}
