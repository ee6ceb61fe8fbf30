/* SPDX-License-Identifier: MIT */

/* The stream that is being made, and the threads that it knows. */

#include "base/clock.h"
#include "daemon/capture/stack-hooks.h"
#include "daemon/capture/tracking.h"

#define BATCH_EVENTS 1024
/* A remote wakeup can name its waker after the waker has exited, so keep threads this long. */
#define MIN_SWEEP_INTERVAL (100 * NS_PER_MS)
#define MIN_SWEEP_THREADS 64
#define TAG_UNDESCRIBED 1 /* at the last sweep */

int tracker_flush(struct tracker *tracker)
{
	if (tracker->out.batch.count > 0 && tracker->out.error == 0)
		record_error(&tracker->out,
			     tracker->sink(tracker->userdata, tracker->out.batch.events,
					   tracker->out.batch.count));
	event_batch_clear(&tracker->out.batch);
	return tracker->out.error;
}

void tracker_flush_if_full(struct tracker *tracker)
{
	if (tracker->out.batch.count >= BATCH_EVENTS)
		tracker_flush(tracker);
}

/*
 * The programs clear a thread's bit when it dies, even in a gap, and describe it again if it turns
 * up without one. So any thread that lacks its bit on two passes is safe to forget.
 */
void tracker_sweep(struct tracker *tracker, const __u64 *described)
{
	CLEANUP(event_batch_done) struct event_batch gone = {};
	struct repair *out = &tracker->out;
	struct thread_slot *thread;

	if ((tracker->sweeps_due == 0 &&
	     tracker->maybe_dead + out->stand_ins <
		     MIN_SWEEP_THREADS + out->state.threads.count / 8) ||
	    out->time - tracker->last_sweep < MIN_SWEEP_INTERVAL)
		return;
	tracker->last_sweep = out->time;
	tracker->maybe_dead = out->stand_ins = 0;
	tracker->sweeps_due -= tracker->sweeps_due > 0;

	ID_TABLE_FOREACH(thread, &out->state.threads) {
		uint64_t word = __atomic_load_n(&described[thread->tid / 64], __ATOMIC_RELAXED);

		if ((word >> thread->tid % 64 & 1) || thread->activity == ACTIVITY_RUNNING ||
		    sched_state_is_waiting(&out->state, thread)) {
			thread->tag = 0;
		} else if (thread->tag == TAG_UNDESCRIBED) {
			record_error(out, event_batch_add(
						  &gone, &(struct event){.kind = EVENT_THREAD_GONE,
									 .gone_tid = thread->tid}));
		} else {
			thread->tag = TAG_UNDESCRIBED;
			tracker->maybe_dead++;
		}
	}
	repair_write(out, gone.events, gone.count);
}

int tracker_new(event_sink_fn sink, void *userdata, struct tracker **ret)
{
	struct tracker *tracker = calloc(1, sizeof(*tracker));

	if (!tracker)
		return -ENOMEM;
	tracker->sink = sink;
	tracker->userdata = userdata;
	repair_init(&tracker->out);
	*ret = tracker;
	return 0;
}

void tracker_name_pods(struct tracker *tracker, struct pod_names *names)
{
	tracker->cgroups.pods = names;
}

void tracker_name_stacks(struct tracker *tracker, struct stack_hooks *hooks,
			 struct callers *callers)
{
	tracker->kernel_stacks = (struct kernel_stacks){stack_hooks_name, hooks};
	tracker->callers = callers;
}

void tracker_reset(struct tracker *tracker)
{
	repair_reset(&tracker->out);
	cgroup_cache_clear(&tracker->cgroups);
	kernel_stacks_forget(&tracker->kernel_stacks);
	tracker->maybe_dead = 0;
}

void tracker_free(struct tracker *tracker)
{
	if (!tracker)
		return;
	tracker_reset(tracker);
	free(tracker);
}

struct repair *tracker_output(struct tracker *tracker)
{
	return &tracker->out;
}
