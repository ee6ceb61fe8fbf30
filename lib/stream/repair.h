/* SPDX-License-Identifier: MIT */
#pragma once

/*
 * The rules that make a schedule with holes in it keep the promises in event.h. The live capture,
 * the importers and the reader of files all add their events here. What is missing is made up as
 * synthetic events, and what says nothing is left out.
 */

#include "base/first-error.h"
#include "model/state.h"

/* The owner takes the events from the batch, and looks at the error, whenever it likes. */
struct repair {
	struct event_batch batch;
	int error;
	uint64_t time;                /* an event from before this is moved here */
	uint64_t stand_ins;           /* threads that were mentioned without a description */
	uint64_t unreported_switches; /* times that a thread left its CPU and no switch said so */
	struct sched_state state;     /* after the last event of the batch */
};

void repair_init(struct repair *repair);

/* Frees what it holds and forgets the schedule, but keeps the time and the counts. */
void repair_reset(struct repair *repair);

static inline void repair_advance(struct repair *repair, uint64_t time)
{
	repair->time = MAX(repair->time, time);
}

void repair_add(struct repair *repair, struct event event);

/* An event_sink_fn whose userdata is the repair. */
int repair_write(void *userdata, const struct event *events, size_t count);

/* For a thread that turns out to be on a CPU with no gap. The one there leaves in that state. */
void repair_put_on_cpu(struct repair *repair, uint16_t cpu, uint32_t tid, int16_t priority,
		       enum thread_state state);

/* For a thread that turns out to be runnable, whether it was woken or preempted. */
void repair_put_on_queue(struct repair *repair, uint16_t cpu, uint32_t tid, int16_t priority);

/* For a thread whose spans will not be seen to end. */
void repair_end_spans(struct repair *repair, uint32_t tid);

/*
 * repair_add() in two steps, for switches and wakeups in bulk: the caller fills in the place that
 * this returns, unless that is NULL, and then calls repair_commit(). Most need no repair or copy.
 */
static inline struct event *repair_reserve(struct repair *repair)
{
	struct event_batch *batch = &repair->batch;

	if (likely(batch->count < batch->capacity) || event_batch_grow(batch) == 0)
		return &batch->events[batch->count];
	record_error(repair, -ENOMEM);
	return NULL;
}

/* Whether the tid is idle's, or that of a thread that is described, alive and on no CPU. */
static inline bool can_be_switched_in(const struct thread_slot *thread, uint32_t tid)
{
	return thread ? thread->activity == ACTIVITY_OFF || thread->activity == ACTIVITY_WAITING
		      : tid == 0;
}

/* The event's time must be the repair's. */
static inline void repair_commit(struct repair *repair, const struct event *event)
{
	struct sched_state *state = &repair->state;
	const struct cpu_slot *cpu = &state->cpus[event->cpu];
	struct thread_slot *first = sched_state_thread(state, event->tids[0]);
	struct thread_slot *second = sched_state_thread(state, event->tids[1]);

	if (event->kind == EVENT_SWITCH &&
	    likely(cpu->current == event->change.prev &&
		   can_be_switched_in(second, event->change.next) &&
		   !(cpu->in_gap | state->all_cpus.in_gap | cpu->soft_interrupt |
		     cpu->hard_interrupt) &&
		   !thread_state_is_final(event->change.prev_state))) {
		sched_state_switch(state, event, first, second);
		repair->batch.count++;
	} else if (event->kind == EVENT_WAKEUP &&
		   likely(first && first->activity == ACTIVITY_OFF &&
			  (event->wakeup.waker_kind == WAKER_THREAD ? second != NULL
								    : event->wakeup.waker == 0))) {
		sched_state_wakeup(state, event, first);
		repair->batch.count++;
	} else {
		repair_add(repair, *event);
	}
}
