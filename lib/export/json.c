/* SPDX-License-Identifier: MIT */

/* Chrome's trace event format. The schedule goes in as ftrace text, for viewers to draw CPUs. */

#include "chrome-json/chrome-json.h"
#include "export/systrace.h"

/* Ids that no real process or thread has: for the event that spans the trace, and interrupts. */
#define WHOLE_TRACE (MAX_TID + 1)
#define INTERRUPTS (MAX_TID + 2)
#define INTERRUPTS_OF(cpu) (INTERRUPTS + 1 + (cpu))

struct json_export {
	const struct file_target *target;
	struct chrome_json *json;
	FILE *scheduler; /* its text, which has to wait for the end of the list */
	uint64_t start;
	bool has_interrupts[MAX_CPUS];
};

static int put_name(struct json_export *export, enum fxt_object_kind kind, uint32_t id,
		    uint32_t pid, const char *name)
{
	const struct fxt_argument process = {FXT_ARGUMENT_KOID, fxt_text("process"), .number = pid};

	return chrome_json_write(export->json,
				 &(struct fxt_record){FXT_RECORD_OBJECT, &process, 1,
						      .object = {kind, id, fxt_text(name)}});
}

static int put_app(struct json_export *export, const struct event *event,
		   const struct sched_state *state)
{
	const struct app_data *data = event->app.data;
	const struct fxt_argument lost = {FXT_ARGUMENT_UINT64, fxt_text("lost"),
					  .number = data->id};
	struct fxt_record record = {FXT_RECORD_EVENT, data->arguments, app_argument_count(event),
				    .event = {(enum fxt_event_kind)event->app.kind, event->time,
					      export_pid(state, event->app.tid), event->app.tid,
					      data->category, data->name, data->id}};

	if (event->app.kind == APP_LOSS)
		record = (struct fxt_record){FXT_RECORD_EVENT, &lost, 1,
					     .event = {FXT_EVENT_INSTANT, event->time,
						       record.event.process, event->app.tid,
						       fxt_text("tracerd"), fxt_text("app_loss")}};
	return chrome_json_write(export->json, &record);
}

/* speedscope refuses a file with no span at all. */
static int put_whole_trace(struct json_export *export, uint64_t end)
{
	const struct fxt_record record = {FXT_RECORD_EVENT,
					  .event = {FXT_EVENT_COMPLETE, export->start, WHOLE_TRACE,
						    WHOLE_TRACE, fxt_text("tracerd"),
						    fxt_text("trace"), end}};
	int r = put_name(export, FXT_OBJECT_PROCESS, WHOLE_TRACE, WHOLE_TRACE, "tracerd");

	r = r ?: put_name(export, FXT_OBJECT_THREAD, WHOLE_TRACE, WHOLE_TRACE, "whole trace");
	return r ?: chrome_json_write(export->json, &record);
}

static int put_interrupt(struct json_export *export, const struct event *event)
{
	const struct fxt_record record = {
		FXT_RECORD_EVENT,
		.event = {event->interrupt.begins ? FXT_EVENT_BEGIN : FXT_EVENT_END, event->time,
			  INTERRUPTS, INTERRUPTS_OF(event->cpu),
			  fxt_text(event->interrupt.soft ? "softirq" : "hardirq"),
			  fxt_text(interrupt_name(event->interrupt.name))}};
	char name[16];

	if (!export->has_interrupts[event->cpu]) {
		export->has_interrupts[event->cpu] = true;
		snprintf(name, sizeof(name), "CPU %u", event->cpu);
		put_name(export, FXT_OBJECT_PROCESS, INTERRUPTS, INTERRUPTS, "Interrupts");
		put_name(export, FXT_OBJECT_THREAD, INTERRUPTS_OF(event->cpu), INTERRUPTS, name);
	}
	return chrome_json_write(export->json, &record);
}

/* What has no form of its own here goes into the text. */
static int put(void *self, const struct event *event, const struct event_context *context)
{
	const struct sched_state *state = context->state;
	const struct thread_info *info = event->thread;
	struct json_export *export = self;
	int r;

	if (event->kind == EVENT_APP)
		return put_app(export, event, state);
	if (event->kind == EVENT_INTERRUPT)
		return put_interrupt(export, event);
	if (event->kind == EVENT_FILE_END)
		return put_whole_trace(export, event->time);
	if (event->kind == EVENT_THREAD) {
		if (info->id.tid == info->id.pid || !sched_state_thread(state, info->id.pid))
			put_name(export, FXT_OBJECT_PROCESS, info->id.pid, info->id.pid,
				 thread_info_process_name(info));
		return put_name(export, FXT_OBJECT_THREAD, info->id.tid, info->id.pid, info->name);
	}
	if (event->kind == EVENT_FILE_BEGIN)
		export->start = event->time;
	r = systrace_print(export->scheduler, event, state);
	return ferror(export->scheduler) ? -errno : r;
}

/* The text has no control character but the newline. */
static int write_escaped(void *userdata, const void *data, size_t size)
{
	struct text_output *text = userdata;

	for (const char *at = data; size-- > 0; at++) {
		if (*at == '"' || *at == '\\' || *at == '\n')
			putc_unlocked('\\', text->file);
		putc_unlocked(*at == '\n' ? 'n' : *at, text->file);
	}
	return text->error;
}

static int finish(void *self)
{
	struct json_export *export = self;
	struct text_output *text = text_output_new(export->target->write, export->target->userdata);
	int r = text ? chrome_json_finish(export->json) : -ENOMEM;

	if (r >= 0) {
		fputs(",\"displayTimeUnit\":\"ns\",\"systemTraceEvents\":\"", text->file);
		r = copy_temporary_file(export->scheduler, write_escaped, text);
		fputs("\"}\n", text->file);
	}
	r = r ?: text_output_flush(text);
	text_output_free(text);
	return r;
}

static void done(void *self)
{
	struct json_export *export = self;

	chrome_json_free(export->json);
	if (export->scheduler)
		fclose(export->scheduler);
}

static int init(void *self, const struct file_target *target)
{
	static const char start[] = "{\"traceEvents\":";
	struct json_export *export = self;

	export->target = target;
	export->scheduler = temporary_file();
	if (!export->scheduler)
		return -errno;
	return chrome_json_new(target->write, target->userdata, &export->json)
		       ?: target->write(target->userdata, start, strlen(start));
}

const struct file_format chrome_format = {
	.name = "json",
	.extensions = {".json"},
	.size = sizeof(struct json_export),
	.init = init,
	.put = put,
	.finish = finish,
	.done = done,
};
