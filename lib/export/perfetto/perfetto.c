/* SPDX-License-Identifier: MIT */

/* Perfetto's own protobuf: the scheduler as ftrace events, and who the threads are. */

#include "export/perfetto/perfetto.h"
#include "model/kernel-state.h"

#define FLUSH_SIZE ((size_t)64 * 1024)
#define BUNDLE_SIZE ((size_t)16 * 1024)
/* It decides how states are numbered, so a file that does not say gets any recent one. */
#define RECENT_KERNEL "6.1.0"

static void put_bundle(struct perfetto *perfetto, uint16_t cpu)
{
	struct protobuf *out = &perfetto->out, *events = &perfetto->cpus[cpu];
	size_t packet, bundle;

	out->failed |= events->failed;
	if (events->size == 0)
		return;
	packet = perfetto_begin_packet(&perfetto->out, perfetto->machine);
	bundle = protobuf_begin(out, PACKET_FTRACE_EVENTS);
	protobuf_number(out, BUNDLE_CPU, cpu);
	if (perfetto->follows_gap[cpu])
		protobuf_number(out, BUNDLE_FOLLOWS_LOSS, true);
	perfetto->follows_gap[cpu] = false;
	protobuf_append(out, events->bytes, events->size);
	protobuf_end(out, bundle);
	protobuf_end(out, packet);
	events->size = 0;
}

static size_t begin_ftrace(struct protobuf *out, uint64_t time, uint32_t tid)
{
	size_t event = protobuf_begin(out, BUNDLE_EVENT);

	protobuf_number(out, FTRACE_TIME, time);
	protobuf_number(out, FTRACE_PID, tid);
	return event;
}

static void put_task(struct protobuf *out, unsigned first, const char *name, uint32_t tid,
		     int64_t priority)
{
	protobuf_text(out, first + TASK_COMM, name);
	protobuf_number(out, first + TASK_PID, tid);
	protobuf_number(out, first + TASK_PRIO, priority);
}

static void put_switch(struct protobuf *out, const struct event *event,
		       const struct sched_state *state)
{
	uint32_t prev = event->change.prev, next = event->change.next;
	const char *name = export_thread_name(state, prev, event->cpu);
	size_t outer = begin_ftrace(out, event->time, prev),
	       inner = protobuf_begin(out, FTRACE_SWITCH);

	put_task(out, 0, name, prev, event->change.prev_priority);
	protobuf_number(out, SWITCH_STATE, kernel_state_number(event->change.prev_state));
	put_task(out, SWITCH_NEXT, export_thread_name(state, next, event->cpu), next,
		 event->change.next_priority);
	protobuf_end(out, inner);
	protobuf_end(out, outer);
	if (!thread_state_is_final(event->change.prev_state))
		return;

	/* Without this, Perfetto takes the next owner of the tid for the same thread. */
	outer = begin_ftrace(out, event->time, next);
	inner = protobuf_begin(out, FTRACE_PROCESS_FREE);
	put_task(out, 0, name, prev, event->change.prev_priority);
	protobuf_end(out, inner);
	protobuf_end(out, outer);
}

static void put_waking(struct protobuf *out, const struct event *event,
		       const struct sched_state *state)
{
	const struct thread_slot *waker = sched_state_thread(state, event->wakeup.waker);
	enum waker_kind kind = event->wakeup.waker_kind;
	size_t outer = begin_ftrace(out, event->time,
				    waker && waker->activity != ACTIVITY_DEAD ? waker->tid : 0),
	       inner;

	protobuf_number(out, FTRACE_FLAGS,
			kind == WAKER_HARDIRQ   ? FLAG_HARDIRQ
			: kind == WAKER_SOFTIRQ ? FLAG_SOFTIRQ
						: 0);
	inner = protobuf_begin(out, FTRACE_WAKING);
	put_task(out, 0, export_thread_name(state, event->wakeup.tid, 0), event->wakeup.tid,
		 event->wakeup.priority);
	protobuf_number(out, WAKING_SUCCESS, 1);
	protobuf_number(out, WAKING_CPU, event->cpu);
	protobuf_end(out, inner);
	protobuf_end(out, outer);
}

static void put_frequency(struct protobuf *out, const struct event *event)
{
	size_t outer = begin_ftrace(out, event->time, 0),
	       inner = protobuf_begin(out, FTRACE_FREQUENCY);

	protobuf_number(out, FREQUENCY_KHZ, event->khz);
	protobuf_number(out, FREQUENCY_CPU, event->cpu);
	protobuf_end(out, inner);
	protobuf_end(out, outer);
}

static int put_ftrace(struct perfetto *perfetto, const struct event *event,
		      const struct sched_state *state)
{
	if (event->cpu >= PERFETTO_MAX_CPUS)
		return ERROR_PERFETTO_CPUS;
	/* It would seem to end the gap. */
	if (state->cpus[event->cpu].in_gap)
		return EVENT_LEFT_OUT;
	if (event->kind == EVENT_SWITCH)
		put_switch(&perfetto->cpus[event->cpu], event, state);
	else if (event->kind == EVENT_WAKEUP)
		put_waking(&perfetto->cpus[event->cpu], event, state);
	else
		put_frequency(&perfetto->cpus[event->cpu], event);
	if (perfetto->cpus[event->cpu].size >= BUNDLE_SIZE)
		put_bundle(perfetto, event->cpu);
	return 0;
}

static void put_thread(struct perfetto *perfetto, const struct event *event,
		       const struct sched_state *state)
{
	const struct thread_info *info = event->thread;
	const struct thread_slot *leader = sched_state_thread(state, info->id.pid);
	struct protobuf *out = &perfetto->out;
	size_t packet = begin_timed_packet(perfetto, event->time),
	       tree = protobuf_begin(out, PACKET_PROCESS_TREE), entry;

	/* Its leader's description has the process's latest name. */
	if (info->id.tid == info->id.pid || !leader) {
		entry = protobuf_begin(out, TREE_PROCESS);
		protobuf_number(out, PROCESS_PID, info->id.pid);
		protobuf_text(out, PROCESS_COMMAND, thread_info_process_name(info));
		protobuf_end(out, entry);
	}
	entry = protobuf_begin(out, TREE_THREAD);
	protobuf_number(out, THREAD_TID, info->id.tid);
	protobuf_text(out, THREAD_NAME, info->name);
	protobuf_number(out, THREAD_PID, info->id.pid);
	protobuf_end(out, entry);
	protobuf_end(out, tree);
	protobuf_end(out, packet);
}

static void put_system(struct perfetto *perfetto, const struct event *begin)
{
	struct protobuf *out = &perfetto->out;
	size_t packet = perfetto_begin_packet(&perfetto->out, perfetto->machine),
	       system = protobuf_begin(out, PACKET_SYSTEM_INFO),
	       names = protobuf_begin(out, SYSTEM_UTSNAME);

	protobuf_text(out, UTSNAME_SYSTEM, "Linux");
	protobuf_text(out, UTSNAME_RELEASE,
		      json_get_text(begin->header, "kernel") ?: RECENT_KERNEL);
	protobuf_end(out, names);
	if (perfetto->machine)
		protobuf_text(out, SYSTEM_MACHINE_NAME, json_get_text(begin->header, "host"));
	protobuf_end(out, system);
	protobuf_end(out, packet);
}

static void put_all_bundles(struct perfetto *perfetto)
{
	for (uint16_t cpu = 0; cpu < PERFETTO_MAX_CPUS; cpu++)
		put_bundle(perfetto, cpu);
}

static void end_gap(struct perfetto *perfetto, uint16_t gap_cpu)
{
	for (uint16_t cpu = 0; cpu < PERFETTO_MAX_CPUS; cpu++)
		if (gap_cpu == ALL_CPUS || gap_cpu == cpu) {
			put_bundle(perfetto, cpu);
			perfetto->follows_gap[cpu] = true;
		}
}

/* Perfetto does not move one machine's events to fit another's, so they are given one clock. */
static int put_on_common_clock(struct perfetto *perfetto, struct event *event)
{
	if (event->kind == EVENT_FILE_BEGIN) {
		put_all_bundles(perfetto);
		memset(perfetto->follows_gap, 0, sizeof(perfetto->follows_gap));
		perfetto->machine++;
		perfetto->wall_time = perfetto->shift = 0;
	} else if (event->kind == EVENT_CLOCK && perfetto->wall_time == 0) {
		perfetto->shift = event->wall_time - event->time;
	} else if (event->kind != EVENT_TOPOLOGY && perfetto->wall_time == 0) {
		return ERROR_NO_WALL_CLOCK;
	}
	event->time += perfetto->shift;
	return 0;
}

static int put(void *self, const struct event *event, const struct event_context *context)
{
	const struct sched_state *state = context->state;
	struct perfetto *perfetto = self;
	struct event moved;
	int r = 0;

	if (perfetto->target->several_hosts) {
		moved = *event;
		event = &moved;
		r = put_on_common_clock(perfetto, &moved);
		if (r < 0)
			return r;
	}

	switch (event->kind) {
	case EVENT_SWITCH:
	case EVENT_WAKEUP:
	case EVENT_FREQUENCY:
		r = put_ftrace(perfetto, event, state);
		break;
	case EVENT_INTERRUPT:
		perfetto_put_interrupt(perfetto, event);
		break;
	case EVENT_THROTTLE:
	case EVENT_BUDGET:
		perfetto_put_throttle(perfetto, event);
		break;
	case EVENT_STACK:
		if (context->threads[0])
			perfetto_put_sample(&perfetto->samples, &perfetto->out, perfetto->machine,
					    event, context->threads[0]->info->id.pid,
					    event->stack.tid);
		break;
	case EVENT_STEAL:
		perfetto_put_steal(perfetto, event);
		break;
	case EVENT_APP:
		if (context->threads[0])
			perfetto_put_app(perfetto, event, &context->threads[0]->info->id);
		break;
	case EVENT_THREAD:
		put_thread(perfetto, event, state);
		break;
	case EVENT_GAP_END:
		end_gap(perfetto, event->cpu);
		perfetto_put_loss(perfetto, event);
		break;
	case EVENT_GAP:
	case EVENT_LOSS:
		perfetto_put_loss(perfetto, event);
		break;
	case EVENT_CLOCK:
		perfetto_put_clocks(&perfetto->out, perfetto->machine, event->time,
				    event->wall_time, &perfetto->wall_time);
		break;
	case EVENT_FILE_BEGIN:
		put_system(perfetto, event);
		perfetto_samples_done(&perfetto->samples);
		break;
	case EVENT_MIGRATION:
	case EVENT_THREAD_GONE:
	case EVENT_CATEGORIES:
	case EVENT_TOPOLOGY:
	case EVENT_FILE_END:
		return EVENT_LEFT_OUT;
	}
	if (r != 0 || perfetto->out.size < FLUSH_SIZE)
		return r;
	return protobuf_flush(&perfetto->out, perfetto->target->write, perfetto->target->userdata);
}

static int finish(void *self)
{
	struct perfetto *perfetto = self;

	put_all_bundles(perfetto);
	return protobuf_flush(&perfetto->out, perfetto->target->write, perfetto->target->userdata);
}

static int init(void *self, const struct file_target *target)
{
	struct perfetto *perfetto = self;

	perfetto->target = target;
	perfetto->tracks = ID_TABLE(uint64_t[2]);
	return 0;
}

static void done(void *self)
{
	struct perfetto *perfetto = self;

	for (size_t cpu = 0; cpu < PERFETTO_MAX_CPUS; cpu++)
		protobuf_done(&perfetto->cpus[cpu]);
	protobuf_done(&perfetto->out);
	id_table_clear(&perfetto->tracks);
	perfetto_samples_done(&perfetto->samples);
}

const struct file_format perfetto_format = {
	.name = "perfetto",
	.extensions = {".pftrace", ".perfetto-trace", ".perfetto"},
	.holds_several_hosts = true,
	.size = sizeof(struct perfetto),
	.init = init,
	.put = put,
	.finish = finish,
	.done = done,
};
