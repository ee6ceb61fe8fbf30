/* SPDX-License-Identifier: MIT */

#include "model/state.h"

#include <errno.h>
#include <string.h>

#include "base/clock.h"

#define MAX_THROTTLES 1024

void sched_state_init(struct sched_state *state)
{
	memset(state, 0, sizeof(*state));
	state->threads = ID_TABLE(struct thread_slot);
	state->spans = ID_TABLE(struct span_stack);
}

static void forget_schedule(struct sched_state *state)
{
	struct thread_slot *thread;

	ID_TABLE_FOREACH(thread, &state->threads)
		thread_info_unref(thread->info);
	id_table_clear(&state->threads);
	open_spans_clear(&state->spans);
	event_batch_done(&state->throttles);
	memset(state->cpus, 0, sizeof(state->cpus));
}

void sched_state_reset(struct sched_state *state)
{
	forget_schedule(state);
	topology_unref(state->topology);
	sched_state_init(state);
}

static int describe(struct sched_state *state, const struct event *event)
{
	struct thread_info *info = event->thread;
	struct thread_slot *thread = id_table_ensure(&state->threads, info->id.tid);

	if (!thread)
		return -ENOMEM;
	if (thread->info &&
	    (thread->activity == ACTIVITY_DEAD || !thread_info_continues(thread->info, info)))
		sched_state_place(state, thread, ACTIVITY_OFF, thread->cpu, thread->priority);
	if (thread->info && !thread_info_continues(thread->info, info))
		open_spans_forget(&state->spans, info->id.tid);
	thread_info_ref(info);
	thread_info_unref(thread->info);
	thread->info = info;
	if (event->exited)
		thread->activity = ACTIVITY_DEAD;
	if (event->sleep.kind != SLEEP_UNKNOWN && thread->activity == ACTIVITY_OFF) {
		thread->sleep_kind = event->sleep.kind;
		thread->futex = event->sleep.futex;
		thread->gap_epoch = state->gap_epoch;
	}
	return 0;
}

static void forget(struct sched_state *state, uint32_t tid)
{
	struct thread_slot *thread = sched_state_thread(state, tid);

	if (!thread)
		return;
	thread_info_unref(thread->info);
	id_table_remove(&state->threads, thread);
	open_spans_forget(&state->spans, tid);
}

static void migrate(const struct sched_state *state, struct thread_slot *thread, uint16_t cpu)
{
	/* Leaving a CPU that is in a gap does not make a doubtful wait certain. */
	if (thread->activity == ACTIVITY_WAITING && !sched_state_is_waiting(state, thread))
		thread->activity = ACTIVITY_OFF;
	thread->out_of_budget = false;
	thread->cpu = cpu;
}

static void apply_gap_edge(struct sched_state *state, const struct event *event)
{
	struct cpu_slot *cpu = event->cpu == ALL_CPUS ? &state->all_cpus : &state->cpus[event->cpu];
	struct thread_slot *current = sched_state_thread(state, cpu->current);

	state->gap_epoch++;
	cpu->in_gap = event->kind == EVENT_GAP;
	cpu->gap_reason = event->reason;
	if (!cpu->in_gap)
		return;

	if (current)
		current->activity = ACTIVITY_OFF;
	cpu->current = 0;
	cpu->soft_interrupt = cpu->hard_interrupt = NO_INTERRUPT;
	if (event->cpu == ALL_CPUS)
		forget_schedule(state);
}

static bool is_stale(const struct event *throttle, uint64_t time)
{
	return time - throttle->time > MAX_THROTTLE_SILENCE;
}

static int apply_throttle(struct event_batch *throttles, const struct event *event)
{
	for (size_t i = throttles->count; i-- > 0;) {
		struct event *known = &throttles->events[i];

		if (is_stale(known, event->time) ||
		    (known->cpu == event->cpu &&
		     strcmp(known->throttle.cgroup->path, event->throttle.cgroup->path) == 0)) {
			events_unref(known, 1);
			*known = throttles->events[--throttles->count];
		}
	}
	if (event->throttle.ended_us_ago != STILL_THROTTLED || throttles->count == MAX_THROTTLES)
		return 0;
	return event_batch_add(throttles, event);
}

static void apply_interrupt(struct cpu_slot *cpu, const struct event *event)
{
	*(event->interrupt.soft ? &cpu->soft_interrupt : &cpu->hard_interrupt) =
		event->interrupt.begins ? event->interrupt.name : NO_INTERRUPT;
}

int sched_state_apply(struct sched_state *state, const struct event *event)
{
	struct thread_slot *thread;

	switch (event->kind) {
	case EVENT_SWITCH:
		sched_state_switch(state, event, sched_state_thread(state, event->change.prev),
				   sched_state_thread(state, event->change.next));
		break;
	case EVENT_WAKEUP:
		sched_state_wakeup(state, event, sched_state_thread(state, event->wakeup.tid));
		break;
	case EVENT_MIGRATION:
		thread = sched_state_thread(state, event->migration.tid);
		if (thread && thread->activity != ACTIVITY_RUNNING)
			migrate(state, thread, event->cpu);
		break;
	case EVENT_THROTTLE:
		return apply_throttle(&state->throttles, event);
	case EVENT_BUDGET:
		thread = sched_state_thread(state, event->budget.tid);
		if (thread && thread->activity == ACTIVITY_WAITING)
			thread->out_of_budget = true;
		break;
	case EVENT_APP:
		return sched_state_thread(state, event->app.tid)
			       ? open_spans_apply(&state->spans, event)
			       : 0;
	case EVENT_INTERRUPT:
		apply_interrupt(&state->cpus[event->cpu], event);
		break;
	case EVENT_LOSS:
		if (loss_hides_schedule(event))
			state->gap_epoch++;
		break;
	case EVENT_THREAD:
		return describe(state, event);
	case EVENT_THREAD_GONE:
		forget(state, event->gone_tid);
		break;
	case EVENT_GAP:
	case EVENT_GAP_END:
		apply_gap_edge(state, event);
		break;
	case EVENT_CLOCK:
		state->wall_offset = event->wall_time - event->time;
		break;
	case EVENT_TOPOLOGY:
		topology_ref(event->topology);
		topology_unref(state->topology);
		state->topology = event->topology;
		break;
	case EVENT_CATEGORIES:
		state->missing_categories = event->missing_categories;
		break;
	case EVENT_STACK:
	case EVENT_STEAL:
	case EVENT_FREQUENCY:
	case EVENT_FILE_BEGIN:
	case EVENT_FILE_END:
		break;
	}
	return 0;
}

const char *sched_state_process_name(const struct sched_state *state,
				     const struct thread_info *info)
{
	const struct thread_slot *slot = sched_state_thread(state, info->id.pid);
	const struct thread_info *leader = info->id.tid == info->id.pid ? info
					   : slot                       ? slot->info
									: NULL;

	return leader && leader->id.start_time == info->id.process_start_time
		       ? leader->name
		       : thread_info_process_name(info);
}

struct event sched_state_vacate(const struct sched_state *state, uint16_t cpu, uint64_t time)
{
	return (struct event){
		.time = time,
		.kind = EVENT_SWITCH,
		.synthetic = true,
		.cpu = cpu,
		.change = {.prev = state->cpus[cpu].current,
			   .prev_priority = state->cpus[cpu].priority,
			   .prev_state = THREAD_STATE_UNKNOWN,
			   .next_priority = DEFAULT_PRIORITY},
	};
}

int sched_state_interrupt_edges(const struct sched_state *state, uint16_t cpu, bool begin,
				uint64_t time, event_sink_fn sink, void *userdata)
{
	const uint16_t names[] = {state->cpus[cpu].hard_interrupt, state->cpus[cpu].soft_interrupt};
	int r = 0;

	for (size_t i = 0; i < ELEMENTS(names) && r >= 0; i++) {
		bool soft = i != begin;

		if (names[soft] != NO_INTERRUPT)
			r = sink(userdata,
				 &(struct event){time, EVENT_INTERRUPT, .synthetic = true,
						 .cpu = cpu,
						 .interrupt = {names[soft], soft, begin}},
				 1);
	}
	return r;
}

int sched_state_span_edges(const struct sched_state *state, bool begin, uint64_t time,
			   event_sink_fn sink, void *userdata)
{
	const struct span_stack *stack;
	int r = 0;

	ID_TABLE_FOREACH(stack, &state->spans)
		for (size_t i = 0; i < stack->depth && r >= 0; i++) {
			size_t depth = begin ? i : stack->depth - 1 - i;
			const struct event edge = span_edge(stack->tid, stack->spans[depth],
							    begin ? APP_BEGIN : APP_END, time);

			r = sink(userdata, &edge, 1);
		}
	return r;
}

/* After the sink's first failure, the remaining events go nowhere. */
struct replay {
	event_sink_fn sink;
	void *userdata;
	uint64_t time;
	int result;
};

static void replay_event(struct replay *replay, struct event event)
{
	event.time = replay->time;
	if (replay->result >= 0)
		replay->result = replay->sink(replay->userdata, &event, 1);
}

static void replay_cpu(struct replay *replay, const struct cpu_slot *slot, uint16_t cpu)
{
	if (slot->in_gap)
		replay_event(
			replay,
			(struct event){.kind = EVENT_GAP, .cpu = cpu, .reason = slot->gap_reason});
	else if (slot->current)
		replay_event(replay, (struct event){.kind = EVENT_SWITCH,
						    .synthetic = true,
						    .cpu = cpu,
						    .change = {.prev_priority = DEFAULT_PRIORITY,
							       .next = slot->current,
							       .next_priority = slot->priority}});
}

static void replay_throttle(struct replay *replay, struct event throttle)
{
	if (is_stale(&throttle, replay->time))
		return;
	throttle.synthetic = true;
	throttle.throttle.began_us_ago += (replay->time - throttle.time) / NS_PER_US;
	replay_event(replay, throttle);
}

static void replay_wait(struct replay *replay, const struct thread_slot *thread)
{
	replay_event(replay, (struct event){0, EVENT_WAKEUP, true, thread->cpu,
					    .wakeup = {thread->tid, .priority = thread->priority}});
	if (thread->out_of_budget)
		replay_event(replay, (struct event){0, EVENT_BUDGET, true, thread->cpu,
						    .budget = {thread->tid, STILL_THROTTLED}});
}

int sched_state_replay(const struct sched_state *state, uint64_t time, event_sink_fn sink,
		       void *userdata)
{
	struct replay replay = {sink, userdata, time, 0};
	const struct thread_slot *thread;

	if (state->topology)
		replay_event(&replay,
			     (struct event){.kind = EVENT_TOPOLOGY, .topology = state->topology});
	if (state->wall_offset)
		replay_event(&replay, (struct event){.kind = EVENT_CLOCK,
						     .wall_time = time + state->wall_offset});
	if (state->missing_categories)
		replay_event(&replay,
			     (struct event){.kind = EVENT_CATEGORIES,
					    .missing_categories = state->missing_categories});
	ID_TABLE_FOREACH(thread, &state->threads)
		replay_event(&replay, (struct event){.kind = EVENT_THREAD,
						     .thread = thread->info,
						     .exited = thread->activity == ACTIVITY_DEAD,
						     .sleep = sched_state_sleep(state, thread)});

	replay_cpu(&replay, &state->all_cpus, ALL_CPUS);
	for (uint16_t cpu = 0; cpu < MAX_CPUS; cpu++)
		replay_cpu(&replay, &state->cpus[cpu], cpu);

	for (size_t i = 0; i < state->throttles.count; i++)
		replay_throttle(&replay, state->throttles.events[i]);
	ID_TABLE_FOREACH(thread, &state->threads)
		if (sched_state_is_waiting(state, thread))
			replay_wait(&replay, thread);
	for (uint16_t cpu = 0; cpu < MAX_CPUS && replay.result >= 0; cpu++)
		replay.result = sched_state_interrupt_edges(state, cpu, true, time, sink, userdata);
	return replay.result < 0 ? replay.result
				 : sched_state_span_edges(state, true, time, sink, userdata);
}
