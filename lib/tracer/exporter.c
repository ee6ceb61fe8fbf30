/* SPDX-License-Identifier: MIT */

#include "tracer/exporter.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "channel/record.h"
#include "chrome-json/chrome-json.h"
#include "tracer/process.h"

/* An end has no name of its own, and viewers want one. */
struct span {
	struct span *outer;
	uint8_t category;
	uint32_t name_size;
	char name[];
};

struct lane_state {
	struct span *innermost;
	uint32_t tid;
	uint64_t time;
};

struct exporter {
	struct fxt_writer *fxt; /* one of these two */
	struct chrome_json *json;
	pid_t pid;
	char name[NAME_SIZE];
	uint64_t dropped, time;
	struct lane_state lanes[MAX_RINGS];
	char mended[MENDED_TEXT_SIZE];
};

static int put(struct exporter *exporter, const struct fxt_record *record)
{
	return exporter->fxt ? fxt_write_record(exporter->fxt, record)
			     : chrome_json_write(exporter->json, record);
}

static int put_event(struct exporter *exporter, const struct app_record *record)
{
	return put(exporter,
		   &(struct fxt_record){FXT_RECORD_EVENT, record->arguments, record->n_arguments,
					.event = {record->kind, record->time, exporter->pid,
						  record->tid,
						  fxt_text(process.categories[record->category]),
						  record->name, record->id}});
}

static int put_edge(struct exporter *exporter, const struct lane_state *lane,
		    const struct span *span, enum tracer_kind kind)
{
	return put_event(exporter, &(struct app_record){kind, span->category, lane->tid, lane->time,
							.name = {span->name, span->name_size}});
}

static int end_all_spans(struct exporter *exporter, struct lane_state *lane)
{
	int r = 0;

	while (lane->innermost) {
		struct span *span = lane->innermost;

		r = r ?: put_edge(exporter, lane, span, TRACER_END);
		lane->innermost = span->outer;
		free(span);
	}
	return r;
}

static int begin_span(struct exporter *exporter, struct lane_state *lane,
		      const struct app_record *record)
{
	struct span *span = malloc(sizeof(*span) + record->name.size);

	if (!span)
		return -ENOMEM;
	*span = (struct span){lane->innermost, record->category, record->name.size};
	memcpy(span->name, record->name.text, record->name.size);
	lane->innermost = span;
	return put_event(exporter, record);
}

static void move_span(struct span **from, struct span **to)
{
	struct span *span = *from;

	*from = span->outer;
	span->outer = *to;
	*to = span;
}

/* Viewers need spans to nest, so those inside it end with it, and then begin again. */
static int end_span(struct exporter *exporter, struct lane_state *lane, struct app_record *record)
{
	struct span *span = lane->innermost, *inside = NULL;
	int r = 0;

	while (span && span->category != record->category)
		span = span->outer;
	if (!span)
		return 0;
	while (lane->innermost != span) {
		move_span(&lane->innermost, &inside);
		r = r ?: put_edge(exporter, lane, inside, TRACER_END);
	}
	record->name = (struct fxt_string){span->name, span->name_size};
	r = r ?: put_event(exporter, record);
	lane->innermost = span->outer;
	free(span);
	while (inside) {
		r = r ?: put_edge(exporter, lane, inside, TRACER_BEGIN);
		move_span(&inside, &lane->innermost);
	}
	return r;
}

static int put_thread_name(struct exporter *exporter, const struct app_record *record)
{
	const struct fxt_argument owner = {FXT_ARGUMENT_KOID, fxt_text("process"),
					   .number = exporter->pid};

	return put(exporter,
		   &(struct fxt_record){FXT_RECORD_OBJECT, &owner, 1,
					.object = {FXT_OBJECT_THREAD, record->tid, record->name}});
}

static int take_record(struct exporter *exporter, struct lane_state *lane,
		       struct app_record *record)
{
	/* Its thread has ended, and another has the lane now. */
	int r = record->tid != lane->tid ? end_all_spans(exporter, lane) : 0;

	if (r < 0)
		return r;
	lane->tid = record->tid;
	lane->time = record->time;
	exporter->time = record->time > exporter->time ? record->time : exporter->time;
	app_record_mend(record, exporter->mended);
	switch (record->kind) {
	case TRACER_BEGIN:
		return begin_span(exporter, lane, record);
	case TRACER_END:
		return end_span(exporter, lane, record);
	case KIND_DROP:
		return end_all_spans(exporter, lane);
	case KIND_THREAD_NAME:
		return put_thread_name(exporter, record);
	default:
		return put_event(exporter, record);
	}
}

int exporter_take_lane(void *userdata, size_t lane, const uint64_t *words, size_t count)
{
	struct exporter *exporter = userdata;
	struct app_record record;

	for (size_t done = 0; done < count;) {
		int length = app_record_parse(words + done, count - done, &record);
		int r = length < 0 ? length
				   : take_record(exporter, &exporter->lanes[lane], &record);

		if (r < 0)
			return r;
		done += length;
	}
	return 0;
}

int exporter_take_fxt(struct exporter *exporter, const void *data, size_t size)
{
	const struct fxt_record *record;
	struct fxt_reader *reader;
	int r = fxt_reader_new_memory(data, size, &reader);

	if (r < 0)
		return r;
	while (r >= 0 && (r = fxt_reader_next(reader, &record)) > 0)
		if (record->type >= FXT_RECORD_EVENT)
			r = put(exporter, record);
	fxt_reader_free(reader);
	return r;
}

int exporter_name_process(struct exporter *exporter, const char *name)
{
	if (strcmp(name, exporter->name) == 0)
		return 0;
	snprintf(exporter->name, sizeof(exporter->name), "%s", name);
	return put(exporter, &(struct fxt_record){FXT_RECORD_OBJECT,
						  .object = {FXT_OBJECT_PROCESS, exporter->pid,
							     fxt_text(name)}});
}

int exporter_count_drops(struct exporter *exporter, uint64_t dropped)
{
	const struct fxt_argument lost = {FXT_ARGUMENT_UINT64, fxt_text("lost"),
					  .number = dropped - exporter->dropped};

	exporter->dropped = dropped;
	if (lost.number == 0)
		return 0;
	return put(exporter, &(struct fxt_record){FXT_RECORD_EVENT, &lost, 1,
						  .event = {FXT_EVENT_INSTANT, exporter->time,
							    exporter->pid, exporter->pid,
							    fxt_text("tracer"), fxt_text("lost")}});
}

int exporter_flush(struct exporter *exporter)
{
	return exporter->fxt ? fxt_writer_flush(exporter->fxt) : chrome_json_flush(exporter->json);
}

int exporter_finish(struct exporter *exporter)
{
	return exporter->fxt ? fxt_writer_flush(exporter->fxt) : chrome_json_finish(exporter->json);
}

int exporter_new(enum tracer_format format, tracer_write_fn write, void *userdata,
		 struct exporter **ret)
{
	struct exporter *exporter;
	int r;

	if (!write || (format != TRACER_FORMAT_FXT && format != TRACER_FORMAT_JSON))
		return -EINVAL;
	exporter = calloc(1, sizeof(*exporter));
	if (!exporter)
		return -ENOMEM;
	exporter->pid = getpid();
	r = format == TRACER_FORMAT_FXT
		    ? fxt_writer_new("libtracer", write, userdata, &exporter->fxt)
		    : chrome_json_new(write, userdata, &exporter->json);
	if (r < 0) {
		free(exporter);
		return r;
	}
	*ret = exporter;
	return 0;
}

void exporter_free(struct exporter *exporter)
{
	if (!exporter)
		return;
	for (struct lane_state *lane = exporter->lanes; lane < exporter->lanes + MAX_RINGS; lane++)
		for (struct span *span = lane->innermost, *outer; span; span = outer) {
			outer = span->outer;
			free(span);
		}
	fxt_writer_free(exporter->fxt);
	chrome_json_free(exporter->json);
	free(exporter);
}
