/* SPDX-License-Identifier: MIT */

#include <inttypes.h>

#include "base/clock.h"
#include "export/systrace.h"
#include "model/header.h"

#define SYSTRACE_HEADER "# tracer: nop\n#\n"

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

/* A trace does not keep a device's number, so each name gets one. */
static void print_interrupt(FILE *out, const struct event *event, const struct sched_state *state)
{
	static const char *const names[2][2] = {{"irq_handler_exit", "irq_handler_entry"},
						{"softirq_exit", "softirq_entry"}};
	const char *name = interrupt_name(event->interrupt.name);
	bool soft = event->interrupt.soft, begins = event->interrupt.begins;
	unsigned number = soft ? 0 : event->interrupt.name;

	while (soft && number < N_SOFT_INTERRUPTS &&
	       strcmp(soft_interrupt_names[number], name) != 0)
		number++;
	print_start(out, event->time, state, state->cpus[event->cpu].current, event->cpu,
		    soft ? "..s1" : "d.h1", names[soft][begins]);
	fprintf(out, soft ? "vec=%u [action=" : begins ? "irq=%u name=" : "irq=%u ret=", number);
	print_plain(out, soft || begins ? name : "handled", '\0');
	fputs_unlocked(soft ? "]\n" : "\n", out);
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

static int print_marker(FILE *out, const struct event *event, const struct sched_state *state)
{
	static const char letters[APP_LOSS + 1] = {
		[APP_INSTANT] = 'I',     [APP_BEGIN] = 'B',         [APP_END] = 'E',
		[APP_ASYNC_BEGIN] = 'S', [APP_ASYNC_INSTANT] = 'I', [APP_ASYNC_END] = 'F'};
	char letter = letters[event->app.kind];

	if (!letter)
		return EVENT_LEFT_OUT;
	print_marker_start(out, event, state, letter);
	if (letter != 'E') {
		putc_unlocked('|', out);
		print_plain(out, *event->app.data->name.text ? event->app.data->name.text : "_",
			    letter == 'B' ? '\0' : '|');
	}
	if (letter == 'S' || letter == 'F')
		fprintf(out, "|%" PRId64, (int64_t)event->app.data->id);
	putc_unlocked('\n', out);
	return 0;
}

int systrace_print(FILE *out, const struct event *event, const struct sched_state *state)
{
	switch (event->kind) {
	case EVENT_SWITCH:
		print_switch(out, event, state);
		break;
	case EVENT_WAKEUP:
		print_wakeup(out, event, state);
		break;
	case EVENT_MIGRATION:
		print_start(out, event->time, state, state->cpus[event->cpu].current, event->cpu,
			    "d..2", "sched_migrate_task");
		print_task(out, "", state, event->migration.tid, event->cpu,
			   event->migration.priority);
		fprintf(out, " orig_cpu=%u dest_cpu=%u\n", event->migration.from, event->cpu);
		break;
	case EVENT_INTERRUPT:
		print_interrupt(out, event, state);
		break;
	case EVENT_APP:
		if (event->app.kind != APP_COUNTER)
			return print_marker(out, event, state);
		print_counter(out, event, state);
		break;
	case EVENT_CLOCK:
		print_start(out, event->time, state, 0, 0, "...1", "tracing_mark_write");
		fprintf(out, "trace_event_clock_sync: realtime_ts=%" PRIu64 "\n",
			event->wall_time / NS_PER_MS);
		break;
	case EVENT_GAP_END:
	case EVENT_LOSS:
		/* As a comment, since Perfetto gives up at the kernel's own line. */
		fprintf(out, "# CPU:%u [LOST %" PRIu64 " EVENTS]\n",
			event->cpu == ALL_CPUS ? 0 : event->cpu, event_lost(event));
		break;
	case EVENT_FILE_BEGIN:
		fputs(SYSTRACE_HEADER, out);
		if (header_categories(event->header) & CATEGORY_IRQ)
			fputs(INTERRUPTS_COMMENT "\n", out);
		break;
	case EVENT_THROTTLE:
	case EVENT_BUDGET:
	case EVENT_STACK:
	case EVENT_STEAL:
	case EVENT_FREQUENCY:
	case EVENT_THREAD:
	case EVENT_THREAD_GONE:
	case EVENT_GAP:
	case EVENT_CATEGORIES:
	case EVENT_TOPOLOGY:
	case EVENT_FILE_END:
		return EVENT_LEFT_OUT;
	}
	return 0;
}

/* self is a struct text_output **. */
static int put(void *self, const struct event *event, const struct event_context *context)
{
	struct text_output *text = *(struct text_output **)self;
	int r = systrace_print(text->file, event, context->state);

	return text->error ?: r;
}

static int init(void *self, const struct file_target *target)
{
	struct text_output **text = self;

	*text = text_output_new(target->write, target->userdata);
	return *text ? 0 : -ENOMEM;
}

static int finish(void *self)
{
	return text_output_flush(*(struct text_output **)self);
}

static void done(void *self)
{
	text_output_free(*(struct text_output **)self);
}

const struct file_format systrace_format = {
	.name = "systrace",
	.extensions = {".systrace", ".txt"},
	.size = sizeof(struct text_output *),
	.init = init,
	.put = put,
	.finish = finish,
	.done = done,
};
