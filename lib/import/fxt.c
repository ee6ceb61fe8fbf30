/* SPDX-License-Identifier: MIT */

/* Other programs' FXT, whose records may be in any order. */

#include <errno.h>

#include "base/limits.h"
#include "codec/fxt/vocabulary.h"
#include "import/importer.h"
#include "import/sorter.h"
#include "model/categories.h"

#define CATEGORY_SIZE 256

/* At one time: complete events end, then other things happen, then the longest begins first. */
#define TIE_END 0
#define TIE_OTHER 1

/* What waits in the sorter. A program's event is followed by a copy of its data. */
struct item {
	enum event_kind kind;
	enum app_kind app_kind;
	enum thread_state state;
	bool ends_at_once;
	uint16_t cpu;
	int16_t priority, other_priority;
	uint32_t tid, other; /* the process, the incoming thread or the waker */
	uintptr_t origin;    /* where the data was, or 0 without any */
};

/* Ids of any size have to fit. */
static uint32_t id_for(uint64_t koid)
{
	return koid <= MAX_TID ? koid : (koid * UINT64_C(0x9e3779b97f4a7c15) >> 40) % MAX_TID + 1;
}

static const struct fxt_argument *find_number(const struct fxt_record *record, enum word word)
{
	const struct fxt_string name = fxt_text(vocabulary[word]);

	for (const struct fxt_argument *at = record->arguments;
	     at < record->arguments + record->n_arguments; at++)
		if (same_text(&at->name, &name) && at->type != FXT_ARGUMENT_STRING &&
		    at->type != FXT_ARGUMENT_BLOB)
			return at;
	return NULL;
}

/* Returns the tid, which is 0 for an idle task. */
static uint32_t scheduled(const struct fxt_record *record, uint64_t koid, enum word name,
			  int16_t *ret_priority)
{
	const struct fxt_argument *weight = find_number(record, name);

	*ret_priority = (int16_t)(weight ? weight->integer : DEFAULT_PRIORITY);
	return weight && weight->integer == IDLE_WEIGHT ? 0 : id_for(koid);
}

static int add_scheduling(struct sorter *sorter, const struct fxt_record *record)
{
	const struct fxt_argument *waker = find_number(record, WORD_WAKER);
	bool is_switch = record->type == FXT_RECORD_SWITCH;
	struct item item = {is_switch ? EVENT_SWITCH : EVENT_WAKEUP,
			    .cpu = is_switch ? record->change.cpu : record->wakeup.cpu};

	if (item.cpu >= MAX_CPUS)
		return ERROR_CPU_NUMBER;
	if (is_switch) {
		item.state = thread_state_implied_by(record->change.outgoing_state);
		item.tid = scheduled(record, record->change.outgoing, WORD_OUTGOING_WEIGHT,
				     &item.priority);
		item.other = scheduled(record, record->change.incoming, WORD_INCOMING_WEIGHT,
				       &item.other_priority);
	} else {
		item.tid = scheduled(record, record->wakeup.thread, WORD_WEIGHT, &item.priority);
		item.other = waker ? id_for(waker->number) : 0;
	}
	return sorter_add(
		sorter,
		(struct sort_key){is_switch ? record->change.time : record->wakeup.time, TIE_OTHER},
		&item, sizeof(item), NULL, 0);
}

static int add_event(struct sorter *sorter, const struct fxt_event *event,
		     const struct fxt_argument *arguments, size_t count)
{
	bool is_complete = event->kind == FXT_EVENT_COMPLETE;
	uint64_t length =
		is_complete && event->trailer > event->time ? event->trailer - event->time : 0;
	struct item item = {EVENT_APP, is_complete ? APP_BEGIN : (enum app_kind)event->kind,
			    .ends_at_once = is_complete && length == 0,
			    .tid = id_for(event->thread ?: event->process) ?: MAX_TID,
			    .other = id_for(event->process)};
	CLEANUP(app_data_unref) struct app_data *data = NULL;
	char category[CATEGORY_SIZE];
	int r;

	snprintf(category, sizeof(category), "app.%.*s", (int)event->category.size,
		 event->category.text);
	data = app_data_new(category_is_reserved(category + strlen("app.")) ? fxt_text(category)
									    : event->category,
			    event->name, is_complete ? 0 : event->trailer, arguments, count);
	if (!data)
		return -ENOMEM;
	item.origin = (uintptr_t)data;
	r = sorter_add(
		sorter,
		(struct sort_key){event->time, is_complete ? UINT64_MAX - length : TIE_OTHER},
		&item, sizeof(item), data, data->size);
	if (r < 0 || length == 0)
		return r;
	item.app_kind = APP_END;
	item.origin = 0;
	return sorter_add(sorter, (struct sort_key){event->trailer, TIE_END}, &item, sizeof(item),
			  NULL, 0);
}

static void take_object(struct rebuilder *rebuilder, const struct fxt_record *record)
{
	const struct fxt_argument *process = find_number(record, WORD_PROCESS);
	uint32_t id = id_for(record->object.id);

	if (record->object.kind == FXT_OBJECT_PROCESS)
		rebuilder_name_process(rebuilder, id, record->object.name);
	else if (record->object.kind == FXT_OBJECT_THREAD)
		rebuilder_name(rebuilder, &(struct task){id, process ? id_for(process->number) : 0,
							 record->object.name});
}

static int take_record(struct importer *importer, struct sorter *sorter,
		       const struct fxt_record *record)
{
	const struct fxt_log *log = &record->log;

	importer->outcome->wakeups += record->type == FXT_RECORD_WAKEUP;
	switch (record->type) {
	case FXT_RECORD_SWITCH:
	case FXT_RECORD_WAKEUP:
		return add_scheduling(sorter, record);
	case FXT_RECORD_EVENT:
		return add_event(sorter, &record->event, record->arguments, record->n_arguments);
	case FXT_RECORD_LOG:
		return add_event(sorter,
				 &(struct fxt_event){FXT_EVENT_INSTANT, log->time, log->process,
						     log->thread, fxt_text("log"), log->message},
				 NULL, 0);
	case FXT_RECORD_OBJECT:
		take_object(importer->rebuilder, record);
		return 0;
	default:
		importer->outcome->other_events += record->type > FXT_RECORD_EVENT;
		return 0;
	}
}

static struct fxt_string relocate(struct fxt_string string, const struct item *item)
{
	return (struct fxt_string){
		(const char *)(item + 1) + ((uintptr_t)string.text - item->origin), string.size};
}

static struct app_data *revive(struct item *item)
{
	struct app_data *copy = (struct app_data *)(item + 1);

	if (!item->origin)
		return app_data_new(fxt_text(""), fxt_text(""), 0, NULL, 0);
	for (struct fxt_argument *at = copy->arguments; at < copy->arguments + copy->n_arguments;
	     at++) {
		at->name = relocate(at->name, item);
		if (at->type == FXT_ARGUMENT_STRING)
			at->string = relocate(at->string, item);
	}
	return app_data_new(relocate(copy->category, item), relocate(copy->name, item), copy->id,
			    copy->arguments, copy->n_arguments);
}

static void replay(struct rebuilder *rebuilder, struct item *item)
{
	struct task task = {item->tid, .priority = item->priority},
		    other = {item->other, .priority = item->other_priority};

	if (item->kind == EVENT_SWITCH) {
		rebuilder_switch(rebuilder, item->cpu, &task, item->state, SLEEP_UNKNOWN, &other);
	} else if (item->kind == EVENT_WAKEUP) {
		rebuilder_wakeup(rebuilder, item->cpu, &task, WAKER_THREAD, &other, false);
	} else {
		task.pid = item->other;
		rebuilder_app(rebuilder, &task, item->app_kind, revive(item));
		if (item->ends_at_once)
			rebuilder_app(rebuilder, &task, APP_END, revive(&(struct item){}));
	}
}

int import_fxt(struct importer *importer)
{
	CLEANUP(sorter_free) struct sorter *sorter = sorter_new(SORTER_MEMORY);
	const struct fxt_record *record;
	struct fxt_reader *reader;
	int damage, r = 0;
	uint64_t time;
	void *item;

	if (!sorter || fxt_reader_new(decompressor_read, importer->input, &reader) < 0)
		return -ENOMEM;
	while ((damage = fxt_reader_next(reader, &record)) > 0 &&
	       (damage = take_record(importer, sorter, record)
				 ?: rebuilder_own_error(importer->rebuilder)) == 0)
		;
	importer->offset = fxt_reader_offset(reader);
	fxt_reader_free(reader);
	damage = error_from_fxt(damage);
	if (damage < 0 && !error_is_damage(damage))
		return damage;
	while (!rebuilder_has_stopped(importer->rebuilder) &&
	       (r = sorter_next(sorter, &time, &item)) > 0) {
		rebuilder_advance(importer->rebuilder, time);
		replay(importer->rebuilder, item);
	}
	return MIN(r, 0) ?: damage;
}
