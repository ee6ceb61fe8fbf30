/* SPDX-License-Identifier: MIT */

#include "daemon/capture/tracker.h"

#include <string.h>

#include "base/clock.h"
#include "daemon/capture/identity.h"
#include "daemon/capture/interrupts.h"
#include "events/batch.h"

#define BATCH_EVENTS 1024
/* A remote wakeup can name its waker after the waker has died, so the dead linger this long. */
#define MIN_SWEEP_INTERVAL (100 * NS_PER_MS)
#define MIN_SWEEP_THREADS 64
#define TAG_UNDESCRIBED 1 /* at the last sweep */

_Static_assert(MAX_CPUS == 1 << CPU_BITS && MAX_TID >> (TID_BITS - 1) == 1,
	       "records and events disagree");
_Static_assert((int)RECORD_STATE_DEAD == (int)THREAD_DEAD, "records and events disagree");
_Static_assert((int)RECORD_WAKER_SOFTIRQ == (int)WAKER_SOFTIRQ, "records and events disagree");

struct cpu_losses {
	uint64_t known[N_LOST_COUNTERS], reported[N_LOST_COUNTERS];
};

struct tracker {
	event_sink_fn sink;
	void *userdata;
	struct event_batch batch;
	int error;
	uint64_t time;
	uint64_t last_sweep, maybe_dead;
	struct sched_state state;
	struct cgroup_cache cgroups;
	struct interrupt_table interrupts;
	struct cpu_losses losses[MAX_CPUS];
};

static void check(struct tracker *tracker, int result)
{
	if (result < 0 && tracker->error == 0)
		tracker->error = result;
}

void tracker_add(struct tracker *tracker, struct event event)
{
	event.time = tracker->time;
	check(tracker, event_batch_add(&tracker->batch, &event));
	check(tracker, sched_state_apply(&tracker->state, &event));
}

void tracker_advance(struct tracker *tracker, uint64_t time)
{
	tracker->time = MAX(tracker->time, time);
}

int tracker_flush(struct tracker *tracker)
{
	if (tracker->batch.count > 0 && tracker->error == 0)
		check(tracker, tracker->sink(tracker->userdata, tracker->batch.events,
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

/* For those whose end was not reported: the hard one, and if asked the soft one beneath it. */
static void end_interrupts(struct tracker *tracker, uint16_t cpu, bool soft_too)
{
	struct event ends[2];
	size_t count = sched_state_end_interrupts(&tracker->state, cpu, tracker->time, ends);

	for (size_t i = 0; i < count; i++)
		if (soft_too || !ends[i].interrupt.soft)
			tracker_add(tracker, ends[i]);
}

static void vacate(struct tracker *tracker, uint16_t cpu)
{
	tracker_add(tracker, sched_state_vacate(&tracker->state, cpu, tracker->time));
}

void tracker_cpu_is_offline(struct tracker *tracker, uint16_t cpu)
{
	end_interrupts(tracker, cpu, true);
	if (tracker->state.cpus[cpu].current != 0)
		vacate(tracker, cpu);
}

/* Takes over the reference, which is NULL if memory ran out. */
static void describe(struct tracker *tracker, struct thread_info *info)
{
	struct thread_slot *thread =
		info ? sched_state_thread(&tracker->state, info->id.tid) : NULL;

	if (!info) {
		check(tracker, -ENOMEM);
	} else if (thread && thread->activity != ACTIVITY_DEAD &&
		   thread_info_equal(thread->info, info)) {
		thread->tag = 0;
	} else {
		if (thread && !thread_info_continues(thread->info, info)) {
			tracker_end_spans(tracker, info->id.tid);
			if (thread->activity == ACTIVITY_RUNNING)
				vacate(tracker, thread->cpu);
		}
		tracker_add(tracker, (struct event){.type = EVENT_THREAD, .thread = info});
	}
	thread_info_unref(info);
}

/* The thread, under a stand-in name if its description was lost. This may move other threads. */
static inline struct thread_slot *require(struct tracker *tracker, uint32_t tid)
{
	struct thread_slot *thread = sched_state_thread(&tracker->state, tid);

	if (likely(thread || tid == 0))
		return thread;
	describe(tracker, thread_info_unknown(tid));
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
		vacate(tracker, thread->cpu);

	change = sched_state_vacate(&tracker->state, cpu, tracker->time);
	change.change.next = tid;
	change.change.next_priority = priority;
	current = sched_state_thread(&tracker->state, change.change.prev);
	if (!current) {
		change.change.prev_state = THREAD_RUNNABLE;
		change.change.prev_priority = DEFAULT_PRIORITY;
	} else if (after_exec && current->info->id.pid == tid) {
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
			    (struct event){.type = EVENT_GAP, .cpu = cpu, .reason = LOSS_RING});
}

static void close_gap(struct tracker *tracker, uint16_t cpu)
{
	struct cpu_losses *losses = &tracker->losses[cpu];
	const struct event end = {
		.type = EVENT_GAP_END,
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

static inline struct event *next_event(struct tracker *tracker, enum event_type type, uint16_t cpu)
{
	struct event *event = event_batch_extend(&tracker->batch);

	if (unlikely(!event)) {
		check(tracker, -ENOMEM);
		return NULL;
	}
	*event = (struct event){.time = tracker->time, .type = type, .cpu = cpu};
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
		end_interrupts(tracker, record->cpu, true);
	if (unlikely(cpu->in_gap || cpu->current != prev)) {
		close_gap(tracker, record->cpu);
		put_on_cpu(tracker, record->cpu, prev, unpack_priority(record->priority), false);
	}
	incoming = require(tracker, next);
	if (unlikely(incoming && incoming->activity == ACTIVITY_RUNNING && next != prev))
		vacate(tracker, incoming->cpu);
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
		describe(tracker, thread_info_unknown(tid));
	/* Woken before it could sleep: no wait starts here. */
	if (thread->activity == ACTIVITY_RUNNING || sched_state_is_waiting(&tracker->state, thread))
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
		end_interrupts(tracker, record->cpu, begins && soft);
	if (begins)
		name = interrupt_table_find(&tracker->interrupts, record->body);
	else
		name = soft ? cpu->soft_interrupt : cpu->hard_interrupt;
	if (name != NO_INTERRUPT)
		tracker_add(tracker, (struct event){.type = EVENT_INTERRUPT,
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
				    (struct event){.type = EVENT_MIGRATION,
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

/* The kernel reports one thread when it moves a whole process. */
static void move_process(struct tracker *tracker, const struct thread_identity *moved)
{
	const struct thread_slot *thread;

	ID_TABLE_FOREACH(thread, &tracker->state.threads) {
		const struct thread_info *info = thread->info;
		struct thread_identity id = info->id;

		if (id.pid != moved->pid || id.process_start_time != moved->process_start_time ||
		    thread->activity == ACTIVITY_DEAD)
			continue;
		id.cgroup = moved->cgroup;
		describe(tracker, thread_info_new(&id, info->name, thread_info_process_name(info)));
	}
}

static void take_thread(struct tracker *tracker, const struct thread_note *note)
{
	CLEANUP(thread_info_unref) struct thread_info *info = NULL;
	struct thread_slot *thread;

	if (note->tid == 0)
		return;
	info = identity_from_note(&tracker->cgroups, note);
	if (!info) {
		check(tracker, -ENOMEM);
		return;
	}
	describe(tracker, thread_info_ref(info));
	if (note->note.flags & THREAD_NOTE_PROCESS_MOVED)
		move_process(tracker, &info->id);

	thread = sched_state_thread(&tracker->state, note->tid);
	if (thread && thread->activity == ACTIVITY_OFF && (note->note.flags & THREAD_NOTE_RUNNABLE))
		tracker_add(tracker, (struct event){.type = EVENT_WAKEUP,
						    .synthetic = true,
						    .cpu = note->note.cpu,
						    .wakeup = {.tid = note->tid,
							       .priority = unpack_priority(
								       note->note.priority)}});
}

static uint32_t to_microseconds(uint64_t ns)
{
	return MIN(ns / NS_PER_US, STILL_THROTTLED - 1);
}

static void take_throttle(struct tracker *tracker, const struct throttle_note *note)
{
	const struct thread_slot *thread = sched_state_thread(&tracker->state, note->tid);
	const char *path = thread && thread->info->id.cgroup ? thread->info->id.cgroup->path : "/";
	CLEANUP(cgroup_info_unref) struct cgroup_info *cgroup = NULL;
	struct event event = {.type = EVENT_THROTTLE, .cpu = note->note.cpu % MAX_CPUS};

	cgroup = cgroup_info_new(0, path, cgroup_ancestor_length(path, note->level), NULL);
	if (!cgroup) {
		check(tracker, -ENOMEM);
		return;
	}
	event.throttle.cgroup = cgroup;
	event.throttle.began_us_ago = to_microseconds(note->note.value);
	event.throttle.ended_us_ago =
		note->note.flags ? STILL_THROTTLED : to_microseconds(note->ended_ago);
	tracker_add(tracker, event);
}

/* Nothing runs or waits while the machine sleeps, and afterwards all is as it was. */
static void take_suspend(struct tracker *tracker, uint64_t end)
{
	CLEANUP(event_batch_done) struct event_batch before = {};
	struct event gap = {.type = EVENT_GAP, .cpu = ALL_CPUS, .reason = LOSS_SUSPEND};

	check(tracker, sched_state_replay(&tracker->state, tracker->time, true, event_batch_append,
					  &before));
	tracker_add(tracker, gap);
	tracker_advance(tracker, end);
	gap.type = EVENT_GAP_END;
	tracker_add(tracker, gap);
	for (size_t i = 0; i < before.count; i++) {
		if (before.events[i].type == EVENT_CLOCK)
			before.events[i].wall_time = tracker->time + tracker->state.wall_offset;
		tracker_add(tracker, before.events[i]);
	}
}

void tracker_take_note(struct tracker *tracker, const struct note *note)
{
	const struct merged_record record = {note->time, note->value, note->cpu, note->priority};

	tracker_advance(tracker, note->time);
	if (note->kind == NOTE_THREAD)
		take_thread(tracker, (const struct thread_note *)note);
	else if (note->kind == NOTE_RECORD)
		tracker_take_records(tracker, &record, 1);
	else if (note->kind == NOTE_SUSPEND)
		take_suspend(tracker, note->value);
	else if (note->kind == NOTE_THROTTLE)
		take_throttle(tracker, (const struct throttle_note *)note);
	else if (note->kind == NOTE_DEVICE)
		interrupt_table_take_note(&tracker->interrupts, (const struct device_note *)note);
	tracker_flush_if_full(tracker);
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
			.time = tracker->time, .type = EVENT_THREAD_GONE, .gone_tid = thread->tid};

		if ((word >> thread->tid % 64 & 1) || thread->activity == ACTIVITY_RUNNING ||
		    sched_state_is_waiting(&tracker->state, thread)) {
			thread->tag = 0;
		} else if (thread->tag == TAG_UNDESCRIBED) {
			tracker_end_spans(tracker, thread->tid);
			check(tracker, event_batch_add(&tracker->batch, &gone));
		} else {
			thread->tag = TAG_UNDESCRIBED;
			tracker->maybe_dead++;
		}
	}
	for (size_t i = first; i < tracker->batch.count; i++)
		if (tracker->batch.events[i].type == EVENT_THREAD_GONE)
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
