/* SPDX-License-Identifier: MIT */

#include <inttypes.h>

#include "base/clock.h"
#include "export/systrace.h"

/* Text that can be mistaken neither for the end of a line nor for the start of a field. */
static void print_plain(FILE *out, const char *text, char separator)
{
	for (; *text; text++)
		putc_unlocked((uint8_t)*text < ' ' || *text == separator ? '_' : *text, out);
}

static void print_start(FILE *out, uint64_t time, const struct sched_state *state, uint32_t tid,
			uint16_t cpu, const char *flags, const char *event)
{
	print_plain(out, tid ? export_thread_name(state, tid, cpu) : "<idle>", ':');
	fprintf(out, "-%u (%5u) [%03u] %s %" PRIu64 ".%09" PRIu64 ": %s: ", tid,
		export_pid(state, tid), cpu, flags, time / NS_PER_SEC, time % NS_PER_SEC, event);
}

static void print_task(FILE *out, const char *prefix, const struct sched_state *state, uint32_t tid,
		       uint16_t cpu, int priority)
{
	fprintf(out, "%scomm=", prefix);
	print_plain(out, export_thread_name(state, tid, cpu), '=');
	fprintf(out, " %spid=%u %sprio=%d", prefix, tid, prefix, priority);
}

static void print_switch(FILE *out, const struct event *event, const struct sched_state *state)
{
	enum thread_state outgoing = event->change.prev_state;

	print_start(out, event->time, state, event->change.prev, event->cpu, "d..2",
		    "sched_switch");
	print_task(out, "prev_", state, event->change.prev, event->cpu,
		   event->change.prev_priority);
	fprintf(out, " prev_state=%s ==> ",
		thread_state_names[outgoing == THREAD_STATE_UNKNOWN ? THREAD_SLEEPING : outgoing]);
	print_task(out, "next_", state, event->change.next, event->cpu,
		   event->change.next_priority);
	putc_unlocked('\n', out);
}

/* Perfetto reads only the first of these, and Chrome only the second. */
static void print_wakeup(FILE *out, const struct event *event, const struct sched_state *state)
{
	const char *const names[] = {"sched_waking", event->wakeup.new_thread ? "sched_wakeup_new"
									      : "sched_wakeup"};
	enum waker_kind kind = event->wakeup.waker_kind;

	for (size_t i = 0; i < ELEMENTS(names); i++) {
		print_start(out, event->time, state, event->wakeup.waker,
			    export_cpu(state, event->wakeup.waker, event->cpu),
			    kind == WAKER_HARDIRQ   ? "d.h2"
			    : kind == WAKER_SOFTIRQ ? "d.s2"
						    : "d..2",
			    names[i]);
		print_task(out, "", state, event->wakeup.tid, event->cpu, event->wakeup.priority);
		fprintf(out, " target_cpu=%03u\n", event->cpu);
	}
}

void systrace_print(FILE *out, const struct event *event, const struct sched_state *state)
{
	if (event->kind == EVENT_SWITCH) {
		print_switch(out, event, state);
	} else if (event->kind == EVENT_WAKEUP) {
		print_wakeup(out, event, state);
	} else if (event->kind == EVENT_MIGRATION) {
		print_start(out, event->time, state, state->cpus[event->cpu].current, event->cpu,
			    "d..2", "sched_migrate_task");
		print_task(out, "", state, event->migration.tid, event->cpu,
			   event->migration.priority);
		fprintf(out, " orig_cpu=%u dest_cpu=%u\n", event->migration.from, event->cpu);
	} else if (event->kind == EVENT_CLOCK) {
		print_start(out, event->time, state, 0, 0, "...1", "tracing_mark_write");
		fprintf(out, "trace_event_clock_sync: realtime_ts=%" PRIu64 "\n",
			event->wall_time / NS_PER_MS);
	} else if (event->kind == EVENT_GAP_END || event->kind == EVENT_LOSS) {
		/* As a comment, since Perfetto gives up at the kernel's own line. */
		fprintf(out, "# CPU:%u [LOST %" PRIu64 " EVENTS]\n",
			event->cpu == ALL_CPUS ? 0 : event->cpu,
			event->kind == EVENT_LOSS ? event->loss.lost : event->gap_end.lost);
	}
}

static void print_marker_start(FILE *out, const struct event *event,
			       const struct sched_state *state, char letter)
{
	uint32_t tid = event->app.tid;

	print_start(out, event->time, state, tid, export_cpu(state, tid, 0), "...1",
		    "tracing_mark_write");
	fprintf(out, "%c|%u", letter, export_pid(state, tid));
}

static void print_counter(FILE *out, const struct event *event, const struct sched_state *state)
{
	const struct app_data *data = event->app.data;
	char name[COUNTER_NAME_SIZE];

	for (size_t i = 0; i < data->n_arguments; i++) {
		if (!app_counter_series(data, i, name))
			continue;
		print_marker_start(out, event, state, 'C');
		putc_unlocked('|', out);
		print_plain(out, name, '|');
		if (data->arguments[i].type == FXT_ARGUMENT_INT64)
			fprintf(out, "|%" PRId64 "\n", data->arguments[i].integer);
		else if (data->arguments[i].type == FXT_ARGUMENT_UINT64)
			fprintf(out, "|%" PRIu64 "\n", data->arguments[i].number);
		else
			fprintf(out, "|%.17g\n", app_counter_value(&data->arguments[i]));
	}
}

static void print_marker(FILE *out, const struct event *event, const struct sched_state *state)
{
	static const char letters[APP_LOSS + 1] = {
		[APP_INSTANT] = 'I',     [APP_BEGIN] = 'B',         [APP_END] = 'E',
		[APP_ASYNC_BEGIN] = 'S', [APP_ASYNC_INSTANT] = 'I', [APP_ASYNC_END] = 'F'};
	char letter = letters[event->app.kind];

	if (!letter)
		return;
	print_marker_start(out, event, state, letter);
	if (letter != 'E') {
		putc_unlocked('|', out);
		print_plain(out, *event->app.data->name.text ? event->app.data->name.text : "_",
			    letter == 'B' ? '\0' : '|');
	}
	if (letter == 'S' || letter == 'F')
		fprintf(out, "|%" PRId64, (int64_t)event->app.data->id);
	putc_unlocked('\n', out);
}

static int put(void *self, const struct event *event, const struct sched_state *state)
{
	struct text_output *text = self;

	if (event->kind != EVENT_APP)
		systrace_print(text->file, event, state);
	else if (event->app.kind == APP_COUNTER)
		print_counter(text->file, event, state);
	else
		print_marker(text->file, event, state);
	return text->error;
}

static int create(const struct export_target *target, void **ret)
{
	struct text_output *text = text_output_new(target->write, target->userdata);

	if (!text)
		return -ENOMEM;
	fputs(SYSTRACE_HEADER, text->file);
	*ret = text;
	return 0;
}

static int finish(void *self)
{
	return text_output_flush(self);
}

static void destroy(void *self)
{
	text_output_free(self);
}

const struct export_format systrace_format = {create, put, finish, destroy};
