/* SPDX-License-Identifier: MIT */

#include "model/event.h"

#define USUAL_STACK_SIZE 2048

const char *const thread_state_names[N_THREAD_STATES] = {
	[THREAD_RUNNABLE] = "R",      [THREAD_PREEMPTED] = "R+",
	[THREAD_SLEEPING] = "S",      [THREAD_UNINTERRUPTIBLE] = "D",
	[THREAD_IDLE] = "I",          [THREAD_STOPPED] = "T",
	[THREAD_TRACED] = "t",        [THREAD_PARKED] = "P",
	[THREAD_ZOMBIE] = "Z",        [THREAD_DEAD] = "X",
	[THREAD_STATE_UNKNOWN] = "?",
};

const char *const waker_kind_names[N_WAKER_KINDS] = {
	[WAKER_UNKNOWN] = "unknown",
	[WAKER_THREAD] = "thread",
	[WAKER_HARDIRQ] = "hardirq",
	[WAKER_SOFTIRQ] = "softirq",
};

const char *const loss_reason_names[N_LOSS_REASONS] = {
	[LOSS_OTHER] = "other",       [LOSS_RING] = "ring",
	[LOSS_QUEUE] = "queue",       [LOSS_STORAGE] = "storage",
	[LOSS_SUSPEND] = "suspend",   [LOSS_IDENTITY] = "identity",
	[LOSS_RINGLESS] = "ringless", [LOSS_RECURSION] = "recursion",
	[LOSS_THROTTLE] = "throttle", [LOSS_UNRECORDED] = "unrecorded",
	[LOSS_REBOOT] = "reboot",     [LOSS_OUTSIDE] = "outside",
};

static const char *const counter_keys[N_EVENT_COUNTERS] = {
	[COUNTS_SWITCHES] = "switches",     [COUNTS_WAKEUPS] = "wakeups",
	[COUNTS_MIGRATIONS] = "migrations", [COUNTS_INTERRUPT_EDGES] = "interrupt_edges",
	[COUNTS_APP_EVENTS] = "app_events",
};

static size_t size_with_callers(const struct stack *stack, bool awaits_callers)
{
	const struct stack *callers = stack->callers;

	return sizeof(*stack) + stack->size +
	       (callers ? callers->size : awaits_callers * USUAL_STACK_SIZE);
}

/* Takes or drops the event's reference. */
static size_t count_reference(const struct event *event, bool add)
{
	switch (event_kinds[event->kind].reference) {
	case REFERS_TO_NOTHING:
		break;
	case REFERS_TO_THREAD:
		add ? (void)thread_info_ref(event->thread) : thread_info_unref(event->thread);
		break;
	case REFERS_TO_CGROUP:
		add ? (void)cgroup_info_ref(event->throttle.cgroup)
		    : cgroup_info_unref(event->throttle.cgroup);
		break;
	case REFERS_TO_APP_DATA:
		if (add)
			return app_data_ref(event->app.data)->size;
		app_data_unref(event->app.data);
		break;
	case REFERS_TO_STACK:
		if (add)
			return size_with_callers(stack_ref(event->stack.frames),
						 event->stack.awaits_callers);
		stack_unref(event->stack.frames);
		break;
	case REFERS_TO_TOPOLOGY:
		add ? (void)topology_ref(event->topology) : topology_unref(event->topology);
		break;
	case REFERS_TO_HEADER:
		add ? (void)json_object_get(event->header) : (void)json_object_put(event->header);
		break;
	}
	return 0;
}

size_t events_ref(const struct event *events, size_t count)
{
	size_t size = 0;

	for (size_t i = 0; i < count; i++)
		if (unlikely(event_kinds[events[i].kind].reference != REFERS_TO_NOTHING))
			size += count_reference(&events[i], true);
	return size;
}

void events_unref(const struct event *events, size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (unlikely(event_kinds[events[i].kind].reference != REFERS_TO_NOTHING))
			count_reference(&events[i], false);
}

void event_counts_add(struct event_counts *counts, const struct event *events, size_t count)
{
	for (const struct event *event = events; count-- > 0; event++) {
		enum event_counter counter = event_kinds[event->kind].counter;

		if (unlikely(event->kind == EVENT_APP) && event->app.kind == APP_LOSS) {
			counts->app_lost += event->app.data->id;
		} else if (likely(counter != COUNTS_NOTHING)) {
			counts->of[counter] += !event->synthetic;
		} else {
			counts->lost += event_lost(event);
			counts->lost_switches +=
				event->kind == EVENT_GAP_END ? event->gap_end.lost_switches : 0;
		}
	}
}

uint64_t event_counts_recorded(const struct event_counts *counts)
{
	uint64_t sum = 0;

	for (size_t i = 0; i < N_EVENT_COUNTERS; i++)
		sum += counts->of[i];
	return sum;
}

void event_counts_to_json(const struct event_counts *counts, json_object *object)
{
	json_set_number(object, "events", event_counts_recorded(counts));
	for (size_t i = 0; i < N_EVENT_COUNTERS; i++)
		json_set_number(object, counter_keys[i], counts->of[i]);
	json_set_number(object, "app_lost", counts->app_lost);
	json_set_number(object, "lost", counts->lost);
	json_set_number(object, "lost_switches", counts->lost_switches);
}

void event_counts_sum(struct event_counts *counts, const struct event_counts *more)
{
	for (size_t i = 0; i < N_EVENT_COUNTERS; i++)
		counts->of[i] += more->of[i];
	counts->app_lost += more->app_lost;
	counts->lost += more->lost;
	counts->lost_switches += more->lost_switches;
}

json_object *losses_to_json(const uint64_t lost_on_cpu[static MAX_CPUS])
{
	json_object *list = json_object_new_array();

	for (int cpu = 0; cpu < MAX_CPUS; cpu++)
		if (lost_on_cpu[cpu] > 0) {
			json_object *entry = json_object_new_object();

			json_set_integer(entry, "cpu", cpu);
			json_set_number(entry, "lost", lost_on_cpu[cpu]);
			json_append(list, entry);
		}
	return list;
}

struct short_text format_loss(uint64_t lost)
{
	struct short_text out;

	snprintf(out.text, sizeof(out.text), "%.26s %s lost", format_count(lost).text,
		 lost == 1 ? "event was" : "events were");
	return out;
}
