/* SPDX-License-Identifier: MIT */

#include <errno.h>
#include <inttypes.h>
#include <string.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/text.h"
#include "base/timestamp.h"
#include "client/input/trace-input.h"
#include "client/options/command.h"
#include "model/state.h"

/* Both forms have the same fields: key=value as text, or an object on each line. */
struct dump {
	bool json;
	struct event_counts counts;
	struct sched_state state;
};

static void put_key(const struct dump *dump, const char *prefix, const char *key)
{
	fputs_unlocked(dump->json ? ",\"" : " ", stdout);
	fputs_unlocked(prefix, stdout);
	fputs_unlocked(key, stdout);
	fputs_unlocked(dump->json ? "\":" : "=", stdout);
}

static void put_number(const struct dump *dump, const char *key, uint64_t number)
{
	put_key(dump, "", key);
	printf("%" PRIu64, number);
}

static void put_flag(const struct dump *dump, const char *key, bool value)
{
	put_key(dump, "", key);
	fputs_unlocked(value ? "true" : "false", stdout);
}

/* For our own words, which need no escaping. */
static void put_word(const struct dump *dump, const char *key, const char *word)
{
	put_key(dump, "", key);
	printf(dump->json ? "\"%s\"" : "%s", word);
}

static void put_formatted(json_object *value)
{
	const char *text = json_format(value);

	print_json_escaped(stdout, text, strlen(text));
}

static void put_text(const struct dump *dump, const char *prefix, const char *key, const char *text)
{
	CLEANUP(json_object_put) json_object *string = dump->json ? json_text(text) : NULL;

	put_key(dump, prefix, key);
	if (dump->json)
		put_formatted(string);
	else
		print_quoted(stdout, text ?: "");
}

/* Takes over the value. */
static void put_json(const struct dump *dump, const char *key, json_object *value)
{
	put_key(dump, "", key);
	if (dump->json)
		put_formatted(value);
	else
		print_escaped(stdout, json_format(value));
	json_object_put(value);
}

static void put_thread(const struct dump *dump, const char *prefix, uint32_t tid)
{
	const struct thread_slot *thread = sched_state_thread(&dump->state, tid);

	put_key(dump, prefix, "tid");
	printf("%" PRIu32, tid);
	put_text(dump, prefix, "name",
		 thread ? thread->info->name
		 : tid  ? UNKNOWN_THREAD_NAME
			: "<idle>");
}

static void put_priority(const struct dump *dump, const char *prefix, int priority)
{
	put_key(dump, prefix, "prio");
	printf("%d", priority);
}

/* Without a type, it is that of the event's kind. */
static void begin_line(const struct dump *dump, const struct event *event, const char *type,
		       bool has_cpu)
{
	type = type ?: event_kinds[event->kind].name;
	if (dump->json)
		printf("{\"time_ns\":%" PRIu64 ",\"type\":\"%s\"", event->time, type);
	else
		printf("%" PRIu64 ".%09" PRIu64 " %-8s", event->time / NS_PER_SEC,
		       event->time % NS_PER_SEC, type);
	if (has_cpu && event->cpu != ALL_CPUS)
		put_number(dump, "cpu", event->cpu);
}

static void put_sleep(const struct dump *dump, struct sleep sleep)
{
	if (sleep.kind != SLEEP_UNKNOWN)
		put_word(dump, "sleep", sleep_kind_names[sleep.kind]);
	if (sleep.futex)
		put_number(dump, "futex", sleep.futex);
}

static void put_scheduling(const struct dump *dump, const struct event *event)
{
	if (event->kind == EVENT_SWITCH) {
		begin_line(dump, event, NULL, true);
		put_thread(dump, "prev_", event->change.prev);
		put_priority(dump, "prev_", event->change.prev_priority);
		put_word(dump, "prev_state", thread_state_names[event->change.prev_state]);
		put_thread(dump, "next_", event->change.next);
		put_priority(dump, "next_", event->change.next_priority);
		put_sleep(dump, event->change.sleep);
	} else if (event->kind == EVENT_WAKEUP) {
		begin_line(dump, event, NULL, true);
		put_thread(dump, "", event->wakeup.tid);
		put_priority(dump, "", event->wakeup.priority);
		put_word(dump, "waker_kind", waker_kind_names[event->wakeup.waker_kind]);
		if (event->wakeup.waker_kind == WAKER_THREAD)
			put_thread(dump, "waker_", event->wakeup.waker);
		if (event->wakeup.new_thread)
			put_flag(dump, "new", true);
		if (event->wakeup.via != SLEEP_UNKNOWN)
			put_word(dump, "via", sleep_kind_names[event->wakeup.via]);
	} else {
		begin_line(dump, event, NULL, true);
		put_number(dump, "from_cpu", event->migration.from);
		put_thread(dump, "", event->migration.tid);
		put_priority(dump, "", event->migration.priority);
	}
}

static void put_interrupt(const struct dump *dump, const struct event *event)
{
	begin_line(dump, event, event->interrupt.begins ? NULL : "irq_end", true);
	put_word(dump, "kind", event->interrupt.soft ? "soft" : "hard");
	put_text(dump, "", "name", interrupt_name(event->interrupt.name));
}

static void put_budget(const struct dump *dump, const struct event *event)
{
	begin_line(dump, event, NULL, true);
	put_number(dump, "tid", event->budget.tid);
	if (event->budget.ends_in_us != STILL_THROTTLED)
		put_number(dump, "ends_in_us", event->budget.ends_in_us);
}

static void put_throttle(const struct dump *dump, const struct event *event)
{
	begin_line(dump, event, NULL, true);
	put_text(dump, "", "cgroup", event->throttle.cgroup->path);
	put_number(dump, "began_us_ago", event->throttle.began_us_ago);
	if (event->throttle.ended_us_ago != STILL_THROTTLED)
		put_number(dump, "ended_us_ago", event->throttle.ended_us_ago);
}

static void put_stack(const struct dump *dump, const struct event *event)
{
	static const char *const detail_keys[N_STACK_MOMENTS] = {[STACK_RUNNING] = "period_us",
								 [STACK_ASLEEP] = "skipped",
								 [STACK_WAKING] = "sleeper_tid"};

	begin_line(dump, event, NULL, true);
	put_thread(dump, "", event->stack.tid);
	put_word(dump, "moment", stack_moment_names[event->stack.moment]);
	put_number(dump, detail_keys[event->stack.moment], event->stack.detail);
	put_json(dump, "frames", stack_to_json(event->stack.frames));
}

static void put_app(const struct dump *dump, const struct event *event)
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

	begin_line(dump, event, types[event->app.kind], false);
	put_number(dump, "tid", event->app.tid);
	if (event->app.kind == APP_LOSS) {
		put_text(dump, "", "categories", data->name.text);
		put_number(dump, "lost", data->id);
	} else {
		put_text(dump, "", "category", data->category.text);
		put_text(dump, "", "name", data->name.text);
	}
	if (app_kind_is_async(event->app.kind) || app_kind_is_flow(event->app.kind))
		put_number(dump, "id", data->id);
	if (arguments)
		put_json(dump, "arguments", arguments);
}

static void put_description(const struct dump *dump, const struct event *event)
{
	const struct thread_info *info = event->thread;

	begin_line(dump, event, NULL, false);
	put_number(dump, "tid", info->id.tid);
	put_text(dump, "", "name", info->name);
	put_number(dump, "pid", info->id.pid);
	put_text(dump, "", "process", thread_info_process_name(info));
	put_text(dump, "", "cgroup", info->id.cgroup ? info->id.cgroup->path : NULL);
	if (info->id.cgroup && info->id.cgroup->pod)
		put_text(dump, "", "pod", info->id.cgroup->pod);
	if (info->id.cgroup && info->id.cgroup->container)
		put_text(dump, "", "container", info->id.cgroup->container);
	put_flag(dump, "kernel", info->id.kernel);
	put_number(dump, "start_ns", info->id.start_time);
	if (info->id.parent_pid)
		put_number(dump, "parent_pid", info->id.parent_pid);
	put_sleep(dump, event->sleep);
}

static void put_loss(const struct dump *dump, const struct event *event)
{
	begin_line(dump, event, NULL, true);
	put_word(dump, "reason", loss_reason_names[event->reason]);
	if (event->kind == EVENT_GAP_END) {
		put_number(dump, "lost", event->gap_end.lost);
		put_number(dump, "lost_switches", event->gap_end.lost_switches);
	} else if (event->kind == EVENT_LOSS) {
		put_number(dump, "lost", event->loss.lost);
		put_number(dump, "since_ns", event->loss.since);
	}
}

static void put_event(const struct dump *dump, const struct event *event)
{
	switch (event->kind) {
	case EVENT_SWITCH:
	case EVENT_WAKEUP:
	case EVENT_MIGRATION:
		put_scheduling(dump, event);
		break;
	case EVENT_INTERRUPT:
		put_interrupt(dump, event);
		break;
	case EVENT_THROTTLE:
		put_throttle(dump, event);
		break;
	case EVENT_BUDGET:
		put_budget(dump, event);
		break;
	case EVENT_STACK:
		put_stack(dump, event);
		break;
	case EVENT_STEAL:
		begin_line(dump, event, NULL, true);
		put_number(dump, "stolen_ns", event->stolen);
		break;
	case EVENT_FREQUENCY:
		begin_line(dump, event, NULL, true);
		put_number(dump, "khz", event->khz);
		break;
	case EVENT_APP:
		put_app(dump, event);
		break;
	case EVENT_THREAD:
		put_description(dump, event);
		break;
	case EVENT_GAP:
	case EVENT_GAP_END:
	case EVENT_LOSS:
		put_loss(dump, event);
		break;
	case EVENT_CATEGORIES:
		begin_line(dump, event, NULL, false);
		put_json(dump, "missing_events",
			 categories_to_event_names(event->missing_categories));
		break;
	case EVENT_CLOCK:
		begin_line(dump, event, NULL, false);
		put_word(dump, "wall_time", format_rfc3339(event->wall_time).text);
		put_number(dump, "wall_time_ns", event->wall_time);
		break;
	case EVENT_TOPOLOGY:
		begin_line(dump, event, NULL, false);
		put_json(dump, "topology", topology_to_json(event->topology));
		break;
	case EVENT_FILE_BEGIN:
		begin_line(dump, event, NULL, false);
		put_json(dump, "header", json_object_get(event->header));
		break;
	case EVENT_FILE_END:
		begin_line(dump, event, NULL, false);
		put_flag(dump, "complete", event->complete);
		break;
	case EVENT_THREAD_GONE:
		return;
	}
	if (event->synthetic)
		put_flag(dump, "synthetic", true);
	fputs_unlocked(dump->json ? "}\n" : "\n", stdout);
}

static int put_events(void *userdata, const struct event *events, size_t count)
{
	struct dump *dump = userdata;

	event_counts_add(&dump->counts, events, count);
	for (size_t i = 0; i < count; i++) {
		if (events[i].kind == EVENT_FILE_BEGIN)
			sched_state_reset(&dump->state);
		put_event(dump, &events[i]);
		if (sched_state_apply(&dump->state, &events[i]) < 0)
			return log_no_memory();
	}
	return ferror(stdout) ? -EIO : 0;
}

static int run(struct invocation *invocation)
{
	struct input_report input;
	struct dump dump = {};
	int r;

	if (parse_one_file(invocation) < 0)
		return EXIT_USAGE;
	dump.json = invocation->json;
	sched_state_init(&dump.state);
	r = read_traces(invocation->argv[optind], put_events, &dump,
			(struct read_options){.clock_rate = invocation->clock_rate}, &input);
	sched_state_reset(&dump.state);

	fflush(stdout);
	if (dump.counts.lost > 0)
		log_warning(0, "%s. 'tracectl info' lists the gaps.",
			    format_loss(dump.counts.lost).text);
	if (dump.counts.app_lost > 0)
		log_warning(0, "Programs lost %s of their events.",
			    format_count(dump.counts.app_lost).text);
	return r < 0 || input.corrupt ? EXIT_FAILURE : EXIT_SUCCESS;
}

const struct command dump_command = {
	.name = "dump",
	.summary = "Print a trace's events, one on each line",
	.arguments = "[OPTION...] FILE",
	.help = "FILE may be compressed, a directory of rotating files, or - for standard input.\n"
		"Times are seconds since boot.\n\n" CLOCK_RATE_HELP,
	.run = run,
};
