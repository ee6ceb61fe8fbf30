/* SPDX-License-Identifier: MIT */

#include "client/commands/dump/line.h"

#include <inttypes.h>
#include <string.h>

#include "base/clock.h"
#include "base/text.h"
#include "base/timestamp.h"
#include "model/categories.h"

static void put_key(const struct line_printer *printer, const char *prefix, const char *key)
{
	fputs_unlocked(printer->json ? ",\"" : " ", stdout);
	fputs_unlocked(prefix, stdout);
	fputs_unlocked(key, stdout);
	fputs_unlocked(printer->json ? "\":" : "=", stdout);
}

static void put_number(const struct line_printer *printer, const char *key, uint64_t number)
{
	put_key(printer, "", key);
	printf("%" PRIu64, number);
}

static void put_flag(const struct line_printer *printer, const char *key, bool value)
{
	put_key(printer, "", key);
	fputs_unlocked(value ? "true" : "false", stdout);
}

/* For our own words, which need no escaping. */
static void put_word(const struct line_printer *printer, const char *key, const char *word)
{
	put_key(printer, "", key);
	printf(printer->json ? "\"%s\"" : "%s", word);
}

static void put_formatted(json_object *value)
{
	const char *text = json_format(value);

	print_json_escaped(stdout, text, strlen(text));
}

static void put_text(const struct line_printer *printer, const char *prefix, const char *key,
		     const char *text)
{
	CLEANUP(json_object_put) json_object *string = printer->json ? json_text(text) : NULL;

	put_key(printer, prefix, key);
	if (printer->json)
		put_formatted(string);
	else
		print_quoted(stdout, text ?: "");
}

/* Takes over the value. */
static void put_json(const struct line_printer *printer, const char *key, json_object *value)
{
	put_key(printer, "", key);
	if (printer->json)
		put_formatted(value);
	else
		print_escaped(stdout, json_format(value));
	json_object_put(value);
}

static void put_thread(const struct line_printer *printer, const char *prefix, uint32_t tid)
{
	const struct thread_slot *thread = sched_state_thread(printer->state, tid);

	put_key(printer, prefix, "tid");
	printf("%" PRIu32, tid);
	put_text(printer, prefix, "name",
		 thread ? thread->info->name
		 : tid  ? UNKNOWN_THREAD_NAME
			: "<idle>");
}

static void put_priority(const struct line_printer *printer, const char *prefix, int priority)
{
	put_key(printer, prefix, "prio");
	printf("%d", priority);
}

/* Without a type, it is that of the event's kind. */
static void begin_line(const struct line_printer *printer, const struct event *event,
		       const char *type, bool has_cpu)
{
	uint64_t wall_time = event->time + printer->wall_offset;

	type = type ?: event_kinds[event->kind].name;
	if (printer->json)
		printf("{\"time_ns\":%" PRIu64 ",\"type\":\"%s\"", event->time, type);
	else if (printer->wall_offset)
		printf("%.*s%09" PRIu64 " %-8s", (int)strlen("YYYY-MM-DD HH:MM:SS."),
		       format_local_milliseconds(wall_time).text, wall_time % NS_PER_SEC, type);
	else
		printf("%" PRIu64 ".%09" PRIu64 " %-8s", event->time / NS_PER_SEC,
		       event->time % NS_PER_SEC, type);
	if (printer->json && printer->wall_offset && event->kind != EVENT_CLOCK)
		put_word(printer, "wall_time", format_rfc3339(wall_time).text);
	if (has_cpu && event->cpu != ALL_CPUS)
		put_number(printer, "cpu", event->cpu);
}

static void put_sleep(const struct line_printer *printer, struct sleep sleep)
{
	if (sleep.kind != SLEEP_UNKNOWN)
		put_word(printer, "sleep", sleep_kind_names[sleep.kind]);
	if (sleep.futex)
		put_number(printer, "futex", sleep.futex);
}

static void put_scheduling(const struct line_printer *printer, const struct event *event)
{
	if (event->kind == EVENT_SWITCH) {
		begin_line(printer, event, NULL, true);
		put_thread(printer, "prev_", event->change.prev);
		put_priority(printer, "prev_", event->change.prev_priority);
		put_word(printer, "prev_state", thread_state_names[event->change.prev_state]);
		put_thread(printer, "next_", event->change.next);
		put_priority(printer, "next_", event->change.next_priority);
		put_sleep(printer, event->change.sleep);
	} else if (event->kind == EVENT_WAKEUP) {
		begin_line(printer, event, NULL, true);
		put_thread(printer, "", event->wakeup.tid);
		put_priority(printer, "", event->wakeup.priority);
		put_word(printer, "waker_kind", waker_kind_names[event->wakeup.waker_kind]);
		if (event->wakeup.waker_kind == WAKER_THREAD)
			put_thread(printer, "waker_", event->wakeup.waker);
		if (event->wakeup.new_thread)
			put_flag(printer, "new", true);
		if (event->wakeup.via != SLEEP_UNKNOWN)
			put_word(printer, "via", sleep_kind_names[event->wakeup.via]);
	} else {
		begin_line(printer, event, NULL, true);
		put_number(printer, "from_cpu", event->migration.from);
		put_thread(printer, "", event->migration.tid);
		put_priority(printer, "", event->migration.priority);
	}
}

static void put_interrupt(const struct line_printer *printer, const struct event *event)
{
	begin_line(printer, event, event->interrupt.begins ? NULL : "irq_end", true);
	put_word(printer, "kind", event->interrupt.soft ? "soft" : "hard");
	put_text(printer, "", "name", interrupt_name(event->interrupt.name));
}

static void put_budget(const struct line_printer *printer, const struct event *event)
{
	begin_line(printer, event, NULL, true);
	put_number(printer, "tid", event->budget.tid);
	if (event->budget.ends_in_us != STILL_THROTTLED)
		put_number(printer, "ends_in_us", event->budget.ends_in_us);
}

static void put_throttle(const struct line_printer *printer, const struct event *event)
{
	begin_line(printer, event, NULL, true);
	put_text(printer, "", "cgroup", event->throttle.cgroup->path);
	put_number(printer, "began_us_ago", event->throttle.began_us_ago);
	if (event->throttle.ended_us_ago != STILL_THROTTLED)
		put_number(printer, "ended_us_ago", event->throttle.ended_us_ago);
}

static void put_stack(const struct line_printer *printer, const struct event *event)
{
	static const char *const detail_keys[N_STACK_MOMENTS] = {[STACK_RUNNING] = "period_us",
								 [STACK_ASLEEP] = "skipped",
								 [STACK_WAKING] = "sleeper_tid"};

	begin_line(printer, event, NULL, true);
	put_thread(printer, "", event->stack.tid);
	put_word(printer, "moment", stack_moment_names[event->stack.moment]);
	put_number(printer, detail_keys[event->stack.moment], event->stack.detail);
	put_json(printer, "frames", stack_to_json(event->stack.frames));
}

static void put_app(const struct line_printer *printer, const struct event *event)
{
	static const char *const types[] = {
		[APP_INSTANT] = "instant",     [APP_COUNTER] = "counter",
		[APP_BEGIN] = "span",          [APP_END] = "span_end",
		[APP_ASYNC_BEGIN] = "async",   [APP_ASYNC_INSTANT] = "async_step",
		[APP_ASYNC_END] = "async_end", [APP_FLOW_BEGIN] = "flow",
		[APP_FLOW_STEP] = "flow_step", [APP_FLOW_END] = "flow_end",
		[APP_LOSS] = "app_loss",
	};
	const struct app_data *data = event->app.data;
	json_object *arguments = app_arguments_to_json(data, app_argument_count(event));

	begin_line(printer, event, types[event->app.kind], false);
	put_number(printer, "tid", event->app.tid);
	if (event->app.kind == APP_LOSS) {
		put_text(printer, "", "categories", data->name.text);
		put_number(printer, "lost", data->id);
	} else {
		put_text(printer, "", "category", data->category.text);
		put_text(printer, "", "name", data->name.text);
	}
	if (app_kind_is_async(event->app.kind) || app_kind_is_flow(event->app.kind))
		put_number(printer, "id", data->id);
	if (arguments)
		put_json(printer, "arguments", arguments);
}

static void put_description(const struct line_printer *printer, const struct event *event)
{
	const struct thread_info *info = event->thread;

	begin_line(printer, event, NULL, false);
	put_number(printer, "tid", info->id.tid);
	put_text(printer, "", "name", info->name);
	put_number(printer, "pid", info->id.pid);
	put_text(printer, "", "process", thread_info_process_name(info));
	put_text(printer, "", "cgroup", info->id.cgroup ? info->id.cgroup->path : NULL);
	if (info->id.cgroup && info->id.cgroup->pod)
		put_text(printer, "", "pod", info->id.cgroup->pod);
	if (info->id.cgroup && info->id.cgroup->container)
		put_text(printer, "", "container", info->id.cgroup->container);
	put_flag(printer, "kernel", info->id.kernel);
	put_number(printer, "start_ns", info->id.start_time);
	if (info->id.parent_pid)
		put_number(printer, "parent_pid", info->id.parent_pid);
	put_sleep(printer, event->sleep);
}

static void put_loss(const struct line_printer *printer, const struct event *event)
{
	begin_line(printer, event, NULL, true);
	put_word(printer, "reason", loss_reason_names[event->reason]);
	if (event->kind == EVENT_GAP_END) {
		put_number(printer, "lost", event->gap_end.lost);
		put_number(printer, "lost_switches", event->gap_end.lost_switches);
	} else if (event->kind == EVENT_LOSS) {
		put_number(printer, "lost", event->loss.lost);
		put_number(printer, "since_ns", event->loss.since);
	}
}

void print_event_line(const struct line_printer *printer, const struct event *event)
{
	switch (event->kind) {
	case EVENT_SWITCH:
	case EVENT_WAKEUP:
	case EVENT_MIGRATION:
		put_scheduling(printer, event);
		break;
	case EVENT_INTERRUPT:
		put_interrupt(printer, event);
		break;
	case EVENT_THROTTLE:
		put_throttle(printer, event);
		break;
	case EVENT_BUDGET:
		put_budget(printer, event);
		break;
	case EVENT_STACK:
		put_stack(printer, event);
		break;
	case EVENT_STEAL:
		begin_line(printer, event, NULL, true);
		put_number(printer, "steal_ns", event->stolen);
		break;
	case EVENT_FREQUENCY:
		begin_line(printer, event, NULL, true);
		put_number(printer, "frequency_khz", event->khz);
		break;
	case EVENT_APP:
		put_app(printer, event);
		break;
	case EVENT_THREAD:
		put_description(printer, event);
		break;
	case EVENT_GAP:
	case EVENT_GAP_END:
	case EVENT_LOSS:
		put_loss(printer, event);
		break;
	case EVENT_CATEGORIES:
		begin_line(printer, event, NULL, false);
		put_json(printer, "missing_events",
			 categories_to_event_names(event->missing_categories));
		break;
	case EVENT_CLOCK:
		begin_line(printer, event, NULL, false);
		put_word(printer, "wall_time", format_rfc3339(event->wall_time).text);
		put_number(printer, "wall_time_ns", event->wall_time);
		break;
	case EVENT_TOPOLOGY:
		begin_line(printer, event, NULL, false);
		put_json(printer, "topology", topology_to_json(event->topology));
		break;
	case EVENT_FILE_BEGIN:
		begin_line(printer, event, NULL, false);
		put_json(printer, "header", json_object_get(event->header));
		break;
	case EVENT_FILE_END:
		begin_line(printer, event, NULL, false);
		put_flag(printer, "complete", event->complete);
		break;
	case EVENT_THREAD_GONE:
		return;
	}
	if (event->synthetic)
		put_flag(printer, "synthetic", true);
	fputs_unlocked(printer->json ? "}\n" : "\n", stdout);
}
