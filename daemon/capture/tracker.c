/* SPDX-License-Identifier: MIT */

/* The stream that is being made, and the threads that it knows. */

#include "base/clock.h"
#include "daemon/capture/tracking.h"

#define BATCH_EVENTS 1024
/* A remote wakeup can name its waker after the waker has died, so the dead linger this long. */
#define MIN_SWEEP_INTERVAL (100 * NS_PER_MS)
#define MIN_SWEEP_THREADS 64
#define TAG_UNDESCRIBED 1 /* at the last sweep */

void tracker_add(struct tracker *tracker, struct event event)
{
	event.time = tracker->time;
	record_error(tracker, event_batch_add(&tracker->batch, &event));
	record_error(tracker, sched_state_apply(&tracker->state, &event));
}

void tracker_advance(struct tracker *tracker, uint64_t time)
{
	tracker->time = MAX(tracker->time, time);
}

int tracker_flush(struct tracker *tracker)
{
	if (tracker->batch.count > 0 && tracker->error == 0)
		record_error(tracker, tracker->sink(tracker->userdata, tracker->batch.events,
						    tracker->batch.count));
	event_batch_clear(&tracker->batch);
	return tracker->error;
}

void tracker_end_spans(struct tracker *tracker, uint32_t tid)
{
	const struct span_stack *stack;

	while ((stack = id_table_find(&tracker->state.spans, tid)) && stack->depth > 0 &&
	       tracker->error == 0)
		tracker_add(tracker, span_edge(tid, stack->spans[stack->depth - 1], APP_END, 0));
}

void tracker_flush_if_full(struct tracker *tracker)
{
	if (tracker->batch.count >= BATCH_EVENTS)
		tracker_flush(tracker);
}

void tracker_end_interrupts(struct tracker *tracker, uint16_t cpu, bool soft_too)
{
	struct event ends[2];
	size_t count = sched_state_end_interrupts(&tracker->state, cpu, tracker->time, ends);

	for (size_t i = 0; i < count; i++)
		if (soft_too || !ends[i].interrupt.soft)
			tracker_add(tracker, ends[i]);
}

void tracker_vacate(struct tracker *tracker, uint16_t cpu)
{
	tracker_add(tracker, sched_state_vacate(&tracker->state, cpu, tracker->time));
}

void tracker_cpu_is_offline(struct tracker *tracker, uint16_t cpu)
{
	tracker_end_interrupts(tracker, cpu, true);
	if (tracker->state.cpus[cpu].current != 0)
		tracker_vacate(tracker, cpu);
}

void tracker_describe(struct tracker *tracker, struct thread_info *info)
{
	struct thread_slot *thread =
		info ? sched_state_thread(&tracker->state, info->id.tid) : NULL;

	if (!info) {
		record_error(tracker, -ENOMEM);
	} else if (thread && thread->activity != ACTIVITY_DEAD &&
		   thread_info_equal(thread->info, info)) {
		thread->tag = 0;
	} else {
		if (thread && !thread_info_continues(thread->info, info)) {
			tracker_end_spans(tracker, info->id.tid);
			if (thread->activity == ACTIVITY_RUNNING)
				tracker_vacate(tracker, thread->cpu);
		}
		tracker_add(tracker, (struct event){.kind = EVENT_THREAD, .thread = info});
	}
	thread_info_unref(info);
}

/*
 * The programs clear a thread's bit when it dies, even in a gap, and describe it again if it turns
 * up without one. So any thread that lacks its bit on two passes is safe to forget.
 */
void tracker_sweep(struct tracker *tracker, const __u64 *described)
{
	size_t first = tracker->batch.count;
	struct thread_slot *thread;

	if (tracker->maybe_dead < MIN_SWEEP_THREADS + tracker->state.threads.count / 8 ||
	    tracker->time - tracker->last_sweep < MIN_SWEEP_INTERVAL)
		return;
	tracker->last_sweep = tracker->time;
	tracker->maybe_dead = 0;

	ID_TABLE_FOREACH(thread, &tracker->state.threads) {
		uint64_t word = __atomic_load_n(&described[thread->tid / 64], __ATOMIC_RELAXED);
		const struct event gone = {
			.time = tracker->time, .kind = EVENT_THREAD_GONE, .gone_tid = thread->tid};

		if ((word >> thread->tid % 64 & 1) || thread->activity == ACTIVITY_RUNNING ||
		    sched_state_is_waiting(&tracker->state, thread)) {
			thread->tag = 0;
		} else if (thread->tag == TAG_UNDESCRIBED) {
			tracker_end_spans(tracker, thread->tid);
			record_error(tracker, event_batch_add(&tracker->batch, &gone));
		} else {
			thread->tag = TAG_UNDESCRIBED;
			tracker->maybe_dead++;
		}
	}
	for (size_t i = first; i < tracker->batch.count; i++)
		if (tracker->batch.events[i].kind == EVENT_THREAD_GONE)
			sched_state_apply(&tracker->state, &tracker->batch.events[i]);
}

int tracker_new(event_sink_fn sink, void *userdata, struct tracker **ret)
{
	struct tracker *tracker = calloc(1, sizeof(*tracker));

	if (!tracker)
		return -ENOMEM;
	tracker->sink = sink;
	tracker->userdata = userdata;
	sched_state_init(&tracker->state);
	*ret = tracker;
	return 0;
}

void tracker_name_pods(struct tracker *tracker, struct pod_names *names)
{
	tracker->cgroups.pods = names;
}

void tracker_reset(struct tracker *tracker)
{
	event_batch_done(&tracker->batch);
	sched_state_reset(&tracker->state);
	cgroup_cache_clear(&tracker->cgroups);
	tracker->maybe_dead = 0;
	tracker->error = 0;
}

void tracker_free(struct tracker *tracker)
{
	if (!tracker)
		return;
	tracker_reset(tracker);
	free(tracker);
}

const struct sched_state *tracker_state(const struct tracker *tracker)
{
	return &tracker->state;
}

uint64_t tracker_time(const struct tracker *tracker)
{
	return tracker->time;
}
