/* SPDX-License-Identifier: MIT */

/* Chrome's trace event format. The scheduler goes in as ftrace text, from which viewers draw CPUs.
 */

#include "chrome-json/chrome-json.h"
#include "export/systrace.h"

/* The process of the one event that spans the trace; no real one has this id. */
#define WHOLE_TRACE (MAX_TID + 1)

struct json_export {
	struct export_target target;
	struct chrome_json *json;
	FILE *scheduler; /* its text, which has to wait for the end of the list */
	uint64_t start;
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

static int put(void *self, const struct event *event, const struct sched_state *state)
{
	struct json_export *export = self;
	const struct thread_info *info = event->thread;

	switch (event->kind) {
	case EVENT_FILE_BEGIN:
		export->start = event->time;
		return 0;
	case EVENT_FILE_END:
		return put_whole_trace(export, event->time);
	case EVENT_THREAD:
		if (info->id.tid == info->id.pid || !sched_state_thread(state, info->id.pid))
			put_name(export, FXT_OBJECT_PROCESS, info->id.pid, info->id.pid,
				 thread_info_process_name(info));
		return put_name(export, FXT_OBJECT_THREAD, info->id.tid, info->id.pid, info->name);
	case EVENT_APP:
		return put_app(export, event, state);
	default:
		systrace_print(export->scheduler, event, state);
		return ferror(export->scheduler) ? -errno : 0;
	}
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
	struct text_output *text = text_output_new(export->target.write, export->target.userdata);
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

static void destroy(void *self)
{
	struct json_export *export = self;

	chrome_json_free(export->json);
	if (export->scheduler)
		fclose(export->scheduler);
	free(export);
}

static int create(const struct export_target *target, void **ret)
{
	static const char start[] = "{\"traceEvents\":";
	struct json_export *export = calloc(1, sizeof(*export));
	int r;

	if (!export)
		return -ENOMEM;
	export->target = *target;
	export->scheduler = temporary_file();
	r = export->scheduler ? chrome_json_new(target->write, target->userdata, &export->json)
			      : -errno;
	r = r ?: target->write(target->userdata, start, strlen(start));
	if (r < 0) {
		destroy(export);
		return r;
	}
	fputs(SYSTRACE_HEADER, export->scheduler);
	*ret = export;
	return 0;
}

const struct export_format chrome_format = {create, put, finish, destroy};
