/* SPDX-License-Identifier: MIT */

#include "model/event.h"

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

size_t events_ref(const struct event *events, size_t count)
{
	size_t size = 0;
	for (const struct event *event = events; count-- > 0; event++) {
		if (likely(event->kind < EVENT_THREAD))
			continue;
		if (event->kind == EVENT_THREAD)
			thread_info_ref(event->thread);
		else if (event->kind == EVENT_THROTTLE)
			cgroup_info_ref(event->throttle.cgroup);
		else if (event->kind == EVENT_TOPOLOGY)
			topology_ref(event->topology);
		else if (event->kind == EVENT_FILE_BEGIN)
			json_object_get(event->header);
		else if (event->kind == EVENT_APP)
			size += app_data_ref(event->app.data)->size;
	}
	return size;
}

void events_unref(const struct event *events, size_t count)
{
	for (const struct event *event = events; count-- > 0; event++) {
		if (likely(event->kind < EVENT_THREAD))
			continue;
		if (event->kind == EVENT_THREAD)
			thread_info_unref(event->thread);
		else if (event->kind == EVENT_THROTTLE)
			cgroup_info_unref(event->throttle.cgroup);
		else if (event->kind == EVENT_TOPOLOGY)
			topology_unref(event->topology);
		else if (event->kind == EVENT_FILE_BEGIN)
			json_object_put(event->header);
		else if (event->kind == EVENT_APP)
			app_data_unref(event->app.data);
	}
}

void event_counts_add(struct event_counts *counts, const struct event *events, size_t count)
{
	struct event_counts sum = *counts;

	for (const struct event *event = events; count-- > 0; event++) {
		/* Sums rather than branches: the order of these three cannot be predicted. */
		bool real = !event->synthetic;

		sum.switches += real & (event->kind == EVENT_SWITCH);
		sum.wakeups += real & (event->kind == EVENT_WAKEUP);
		sum.migrations += event->kind == EVENT_MIGRATION;
		if (likely(event->kind <= EVENT_MIGRATION))
			continue;
		if (event->kind == EVENT_INTERRUPT) {
			sum.interrupt_edges += real;
		} else if (event->kind == EVENT_APP && event->app.kind == APP_LOSS) {
			sum.app_lost += event->app.data->id;
		} else if (event->kind == EVENT_APP) {
			sum.app_events += real;
		} else if (unlikely(event->kind == EVENT_GAP_END)) {
			sum.lost += event->gap_end.lost;
			sum.lost_switches += event->gap_end.lost_switches;
		} else if (unlikely(event->kind == EVENT_LOSS)) {
			sum.lost += event->loss.lost;
		}
	}
	*counts = sum;
}

void event_counts_to_json(const struct event_counts *counts, json_object *object)
{
	json_set_number(object, "events", event_counts_recorded(counts));
	json_set_number(object, "switches", counts->switches);
	json_set_number(object, "wakeups", counts->wakeups);
	json_set_number(object, "migrations", counts->migrations);
	json_set_number(object, "interrupt_edges", counts->interrupt_edges);
	json_set_number(object, "app_events", counts->app_events);
	json_set_number(object, "app_lost", counts->app_lost);
	json_set_number(object, "lost", counts->lost);
	json_set_number(object, "lost_switches", counts->lost_switches);
}

void event_counts_sum(struct event_counts *counts, const struct event_counts *more)
{
	counts->switches += more->switches;
	counts->wakeups += more->wakeups;
	counts->migrations += more->migrations;
	counts->interrupt_edges += more->interrupt_edges;
	counts->app_events += more->app_events;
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
