/* SPDX-License-Identifier: MIT */

#include "events/decoder.h"

#include <string.h>

#include "events/batch.h"
#include "events/header.h"
#include "events/state.h"
#include "events/vocabulary.h"

#define BATCH_EVENTS 1024
#define MAX_DOCUMENT_SIZE ((size_t)4 * 1024 * 1024) /* MAX_CPUS of topology take under 1 MiB */
#define NAME_SIZE 128

struct decoder {
	struct fxt_reader *reader;
	struct event_batch batch;
	int error; /* held back until the events before it are out */
	bool saw_header, inside_file;
	uint64_t time;

	char *document;
	size_t document_size;
	char process_name[NAME_SIZE];
	struct cgroup_info *last_cgroup;
	uint8_t word_at[UINT16_MAX / 2 + 1];       /* by index in the string table */
	uint16_t interrupt_at[UINT16_MAX / 2 + 1]; /* likewise, once it has been looked up */
};

/* Returns the string's place among the names, or fallback. */
static size_t find_name(const struct fxt_string *string, const char *const *names, size_t count,
			size_t fallback)
{
	for (size_t i = 0; i < count; i++)
		if (strlen(names[i]) == string->size &&
		    memcmp(names[i], string->text, string->size) == 0)
			return i;
	return fallback;
}

static inline enum word word_of(const struct decoder *decoder, const struct fxt_string *string)
{
	if (likely(string->index))
		return decoder->word_at[string->index];
	return find_name(string, vocabulary, N_WORDS, WORD_NONE);
}

static const struct fxt_argument *find_argument(const struct decoder *decoder,
						const struct fxt_record *record, enum word name,
						bool is_string)
{
	for (size_t i = 0; i < record->n_arguments; i++) {
		const struct fxt_argument *argument = &record->arguments[i];

		if (word_of(decoder, &argument->name) == name &&
		    (argument->type == FXT_ARGUMENT_STRING) == is_string)
			return argument;
	}
	return NULL;
}

static inline uint64_t number(const struct decoder *decoder, const struct fxt_record *record,
			      enum word name, uint64_t fallback)
{
	const struct fxt_argument *argument = find_argument(decoder, record, name, false);

	return argument ? argument->number : fallback;
}

static inline size_t choice(const struct decoder *decoder, const struct fxt_record *record,
			    enum word name, const char *const *names, size_t count, size_t fallback)
{
	const struct fxt_argument *argument = find_argument(decoder, record, name, true);

	return argument ? find_name(&argument->string, names, count, fallback) : fallback;
}

static inline int16_t priority_for(uint64_t weight)
{
	return (int16_t)((int32_t)weight == IDLE_WEIGHT ? DEFAULT_PRIORITY : weight);
}

static inline uint32_t tid_of(uint64_t koid)
{
	return koid & MAX_TID;
}

/* Of two events that are out of order, the damage may as well be in the first. */
static int retract(struct decoder *decoder)
{
	struct event_batch *batch = &decoder->batch;

	if (batch->count > 0)
		events_unref(&batch->events[--batch->count], 1);
	return -EBADMSG;
}

static int check_place(struct decoder *decoder, uint64_t time)
{
	if (!decoder->inside_file)
		return decoder->saw_header ? -EBADMSG : -ENOMSG;
	return time < decoder->time ? retract(decoder) : 0;
}

static int emit(struct decoder *decoder, const struct event *event)
{
	int r = event->type == EVENT_FILE_BEGIN ? 0 : check_place(decoder, event->time);

	if (r < 0)
		return r;
	decoder->saw_header = true;
	decoder->inside_file = event->type != EVENT_FILE_END;
	decoder->time = event->time;
	return event_batch_add(&decoder->batch, event);
}

/* A blank event at the end of the batch, or NULL. */
static inline struct event *place_for(struct decoder *decoder, uint64_t time, uint16_t cpu)
{
	struct event *event = NULL;

	if (likely(decoder->inside_file && time >= decoder->time && cpu < MAX_CPUS))
		event = event_batch_extend(&decoder->batch);
	if (likely(event)) {
		*event = (struct event){.time = time, .cpu = cpu};
		decoder->time = time;
	}
	return event;
}

/* Why there was no place. */
static int refusal(struct decoder *decoder, uint64_t time, uint16_t cpu)
{
	return check_place(decoder, time) ?: cpu < MAX_CPUS ? -ENOMEM : -EBADMSG;
}

/* These two are nearly all of a file, so they go through their arguments only once. */
static int decode_switch(struct decoder *decoder, const struct fxt_record *record)
{
	struct event *event = place_for(decoder, record->change.time, record->change.cpu);

	if (unlikely(!event))
		return refusal(decoder, record->change.time, record->change.cpu);
	event->type = EVENT_SWITCH;
	event->change.prev = tid_of(record->change.outgoing);
	event->change.next = tid_of(record->change.incoming);
	event->change.prev_priority = event->change.next_priority = DEFAULT_PRIORITY;
	event->change.prev_state = thread_state_implied_by(record->change.outgoing_state);
	for (const struct fxt_argument *at = record->arguments;
	     at < record->arguments + record->n_arguments; at++) {
		enum word name = word_of(decoder, &at->name);

		if (at->type == FXT_ARGUMENT_STRING) {
			if (name == WORD_STATE)
				event->change.prev_state =
					find_name(&at->string, thread_state_names, N_THREAD_STATES,
						  event->change.prev_state);
		} else if (name == WORD_INCOMING_WEIGHT) {
			event->change.next_priority = priority_for(at->number);
		} else if (name == WORD_OUTGOING_WEIGHT) {
			event->change.prev_priority = priority_for(at->number);
		} else if (name == WORD_SYNTHETIC) {
			event->synthetic = at->number;
		}
	}
	return 0;
}

static int decode_wakeup(struct decoder *decoder, const struct fxt_record *record)
{
	struct event *event = place_for(decoder, record->wakeup.time, record->wakeup.cpu);

	if (unlikely(!event))
		return refusal(decoder, record->wakeup.time, record->wakeup.cpu);
	event->type = EVENT_WAKEUP;
	event->wakeup.tid = tid_of(record->wakeup.thread);
	event->wakeup.priority = DEFAULT_PRIORITY;
	for (const struct fxt_argument *at = record->arguments;
	     at < record->arguments + record->n_arguments; at++) {
		enum word name = word_of(decoder, &at->name);

		if (at->type == FXT_ARGUMENT_STRING) {
			if (name == WORD_INTERRUPT)
				event->wakeup.waker_kind = find_name(&at->string, waker_kind_names,
								     N_WAKER_KINDS, WAKER_UNKNOWN);
		} else if (name == WORD_WAKER) {
			event->wakeup.waker = tid_of(at->number);
		} else if (name == WORD_WEIGHT) {
			event->wakeup.priority = priority_for(at->number);
		} else if (name == WORD_NEW) {
			event->wakeup.new_thread = at->number;
		} else if (name == WORD_SYNTHETIC) {
			event->synthetic = at->number;
		}
	}
	if (event->wakeup.waker)
		event->wakeup.waker_kind = WAKER_THREAD;
	return 0;
}

static int decode_migration(struct decoder *decoder, const struct fxt_record *record)
{
	uint64_t from = number(decoder, record, WORD_FROM, MAX_CPUS);
	uint64_t to = number(decoder, record, WORD_TO, MAX_CPUS);
	const struct event event = {
		.time = record->event.time,
		.type = EVENT_MIGRATION,
		.cpu = to,
		.migration.tid = tid_of(record->event.thread),
		.migration.from = from,
		.migration.priority =
			priority_for(number(decoder, record, WORD_WEIGHT, DEFAULT_PRIORITY)),
	};

	return from < MAX_CPUS && to < MAX_CPUS ? emit(decoder, &event) : -EBADMSG;
}

static int decode_marker(struct decoder *decoder, const struct fxt_record *record, enum word name)
{
	uint64_t cpu = number(decoder, record, WORD_CPU, ALL_CPUS);
	struct event event = {
		.time = record->event.time,
		.type = EVENT_GAP,
		.cpu = cpu,
		.reason = choice(decoder, record, WORD_REASON, loss_reason_names, N_LOSS_REASONS,
				 LOSS_OTHER),
	};

	if (name == WORD_GAP_END) {
		event.type = EVENT_GAP_END;
		event.gap_end.lost = number(decoder, record, WORD_LOST, 0);
		event.gap_end.lost_switches = number(decoder, record, WORD_LOST_SWITCHES, 0);
	} else if (name == WORD_LOSS) {
		event.type = EVENT_LOSS;
		event.loss.lost = number(decoder, record, WORD_LOST, 0);
		event.loss.since = number(decoder, record, WORD_SINCE, event.time);
	} else if (name != WORD_GAP) {
		return 0;
	}
	return cpu < MAX_CPUS || cpu == ALL_CPUS ? emit(decoder, &event) : -EBADMSG;
}

static int decode_interrupt(struct decoder *decoder, const struct fxt_record *record, uint16_t cpu,
			    bool soft)
{
	const struct fxt_string *text = &record->event.name;
	uint16_t *name = &decoder->interrupt_at[text->index];

	if (*name == NO_INTERRUPT || text->index == 0)
		*name = interrupt_number(text->text, text->size);
	return emit(
		decoder,
		&(struct event){.time = record->event.time,
				.type = EVENT_INTERRUPT,
				.synthetic = number(decoder, record, WORD_SYNTHETIC, false),
				.cpu = cpu,
				.interrupt = {*name, soft, record->event.kind == FXT_EVENT_BEGIN}});
}

static int decode_throttle(struct decoder *decoder, const struct fxt_record *record, uint16_t cpu)
{
	const struct fxt_argument *path = find_argument(decoder, record, WORD_CGROUP, true);
	CLEANUP(cgroup_info_unref) struct cgroup_info *cgroup = NULL;

	if (!path)
		return -EBADMSG;
	cgroup = cgroup_info_new(0, path->string.text, path->string.size, NULL);
	if (!cgroup)
		return -ENOMEM;
	return emit(
		decoder,
		&(struct event){
			.time = record->event.time,
			.type = EVENT_THROTTLE,
			.synthetic = number(decoder, record, WORD_SYNTHETIC, false),
			.cpu = cpu,
			.throttle = {cgroup, number(decoder, record, WORD_BEGAN_US_AGO, 0),
				     number(decoder, record, WORD_ENDED_US_AGO, STILL_THROTTLED)}});
}

/* Takes over the data. */
static int emit_app(struct decoder *decoder, const struct fxt_event *record, enum app_kind kind,
		    bool synthetic, struct app_data *data)
{
	int r = data ? emit(decoder, &(struct event){.time = record->time,
						     .type = EVENT_APP,
						     .synthetic = synthetic,
						     .app = {data, tid_of(record->thread), kind}})
		     : -ENOMEM;

	app_data_unref(data);
	return r;
}

static int decode_app_loss(struct decoder *decoder, const struct fxt_record *record)
{
	const struct fxt_argument *list = find_argument(decoder, record, WORD_CATEGORIES, true);

	return emit_app(decoder, &record->event, APP_LOSS, false,
			app_data_new(fxt_text(""), list ? list->string : fxt_text(""),
				     number(decoder, record, WORD_LOST, 0), NULL, 0));
}

static int decode_app(struct decoder *decoder, const struct fxt_record *record)
{
	const struct fxt_event *event = &record->event;
	size_t count = record->n_arguments;
	uint64_t edge = EDGE_NONE;

	if (count > 0 && word_of(decoder, &record->arguments[count - 1].name) == WORD_EDGE)
		edge = record->arguments[--count].number;
	if (edge == EDGE_FOR_VIEWERS || event->kind == FXT_EVENT_COMPLETE ||
	    tid_of(event->thread) == 0)
		return 0;
	return emit_app(decoder, event, (enum app_kind)event->kind, edge != EDGE_NONE,
			app_data_new(event->category, event->name, event->trailer,
				     record->arguments, count));
}

static int decode_event(struct decoder *decoder, const struct fxt_record *record)
{
	enum word category = word_of(decoder, &record->event.category);
	enum word name = word_of(decoder, &record->event.name);
	uint64_t cpu = record->event.thread - KOID_FOR_CPU(0);

	if (!decoder->saw_header)
		return -ENOMSG;
	if (category == WORD_SCHED && name == WORD_MIGRATE)
		return decode_migration(decoder, record);
	if (cpu < MAX_CPUS && (category == WORD_HARDIRQ || category == WORD_SOFTIRQ))
		return decode_interrupt(decoder, record, cpu, category == WORD_SOFTIRQ);
	if (cpu < MAX_CPUS && category == WORD_SCHED && name == WORD_THROTTLED)
		return decode_throttle(decoder, record, cpu);
	if (category == WORD_TRACERD && record->event.thread == MARKER_KOID)
		return decode_marker(decoder, record, name);
	if (category == WORD_TRACERD)
		return name == WORD_APP_LOSS ? decode_app_loss(decoder, record) : 0;
	return category == WORD_SCHED || cpu < MAX_CPUS ? 0 : decode_app(decoder, record);
}

/* Leaves the thread's cgroup, if it has one, in last_cgroup. Returns whether it has. */
static int decode_cgroup(struct decoder *decoder, const struct fxt_record *record)
{
	const struct fxt_argument *path = find_argument(decoder, record, WORD_CGROUP, true);
	const struct fxt_argument *pod = find_argument(decoder, record, WORD_POD, true);
	CLEANUP(free) char *pod_name = NULL;
	const struct cgroup_info *last = decoder->last_cgroup;
	uint64_t id = number(decoder, record, WORD_CGROUP_ID, 0);

	if (!path)
		return false;
	/* An id holds for one boot only. */
	if (last && last->id == id && !last->pod == !pod &&
	    strlen(last->path) == path->string.size &&
	    memcmp(last->path, path->string.text, path->string.size) == 0)
		return true;
	if (pod)
		pod_name = strndup(pod->string.text, pod->string.size);
	cgroup_info_unref(decoder->last_cgroup);
	decoder->last_cgroup = cgroup_info_new(id, path->string.text, path->string.size, pod_name);
	return decoder->last_cgroup ? true : -ENOMEM;
}

static void copy_name(char name[static NAME_SIZE], const struct fxt_string *string)
{
	*(char *)mempcpy(name, string->text, MIN(string->size, NAME_SIZE - 1)) = '\0';
}

static int decode_object(struct decoder *decoder, const struct fxt_record *record)
{
	CLEANUP(thread_info_unref) struct thread_info *info = NULL;
	struct thread_identity id = {
		.tid = tid_of(record->object.id),
		.pid = tid_of(number(decoder, record, WORD_PROCESS, 0)),
		.start_time = number(decoder, record, WORD_START_TIME, 0),
		.process_start_time = number(decoder, record, WORD_PROCESS_START_TIME, 0),
		.kernel = number(decoder, record, WORD_KERNEL, false),
	};
	char name[NAME_SIZE];
	int r;

	if (record->object.kind == FXT_OBJECT_PROCESS)
		copy_name(decoder->process_name, &record->object.name);
	/* A record without a time only names a thread for viewers. */
	if (record->object.kind != FXT_OBJECT_THREAD || id.tid == 0 || id.pid == 0 ||
	    !find_argument(decoder, record, WORD_TIME, false))
		return 0;

	r = decode_cgroup(decoder, record);
	if (r < 0)
		return r;
	id.cgroup = r ? decoder->last_cgroup : NULL;
	copy_name(name, &record->object.name);
	info = thread_info_new(&id, name, decoder->process_name);
	if (!info)
		return -ENOMEM;
	return emit(decoder, &(struct event){.time = number(decoder, record, WORD_TIME, 0),
					     .type = EVENT_THREAD,
					     .thread = info});
}

static int decode_document(struct decoder *decoder, const json_object *document)
{
	CLEANUP(topology_unref) struct topology *topology = NULL;
	struct event event = {.time = json_get_number(document, "time")};
	json_object *header = json_get(document, "header", json_type_object);
	json_object *places = json_get(document, "topology", json_type_object);

	if (header) {
		if (json_get_number(header, "format_version") > FORMAT_VERSION)
			return -EPROTONOSUPPORT;
		event.type = EVENT_FILE_BEGIN;
		event.header = header;
	} else if (places) {
		int r = topology_from_json(places, &topology);
		if (r < 0)
			return r;
		event.type = EVENT_TOPOLOGY;
		event.topology = topology;
	} else if (json_get(document, "wall_time", json_type_int)) {
		event.type = EVENT_CLOCK;
		event.wall_time = json_get_number(document, "wall_time");
	} else if (json_get(document, "complete", json_type_boolean)) {
		event.type = EVENT_FILE_END;
		event.complete = json_get_bool(document, "complete");
	} else {
		return 0;
	}
	return emit(decoder, &event);
}

/* A document may span several blobs; the one that ends in NUL is its last. */
static int decode_blob(struct decoder *decoder, const struct fxt_blob *blob)
{
	CLEANUP(json_object_put) json_object *document = NULL;
	size_t size = decoder->document_size + blob->size;
	char *text;
	int r;

	if (blob->kind != FXT_BLOB_DATA || blob->size == 0 ||
	    word_of(decoder, &blob->name) != WORD_TRACERD)
		return 0;
	if (size > MAX_DOCUMENT_SIZE)
		return -EBADMSG;
	text = realloc(decoder->document, size);
	if (!text)
		return -ENOMEM;
	memcpy(text + decoder->document_size, blob->data, blob->size);
	decoder->document = text;
	decoder->document_size = size;
	if (text[size - 1] != '\0')
		return 0;

	decoder->document_size = 0;
	r = json_parse_object(text, size - 1, &document);
	return r < 0 ? r : decode_document(decoder, document);
}

static int decode_record(struct decoder *decoder, const struct fxt_record *record)
{
	switch (record->type) {
	case FXT_RECORD_SWITCH:
		return decode_switch(decoder, record);
	case FXT_RECORD_WAKEUP:
		return decode_wakeup(decoder, record);
	case FXT_RECORD_EVENT:
		return decode_event(decoder, record);
	case FXT_RECORD_OBJECT:
		return decode_object(decoder, record);
	case FXT_RECORD_BLOB:
		return decode_blob(decoder, &record->blob);
	case FXT_RECORD_STRING:
		decoder->interrupt_at[record->string.index] = NO_INTERRUPT;
		decoder->word_at[record->string.index] =
			find_name(&record->string, vocabulary, N_WORDS, WORD_NONE);
		return 0;
	default:
		return 0;
	}
}

int decoder_new(read_fn read, void *userdata, struct decoder **ret)
{
	CLEANUP(decoder_free) struct decoder *decoder = calloc(1, sizeof(*decoder));
	int r;

	if (!decoder)
		return -ENOMEM;
	r = fxt_reader_new(read, userdata, &decoder->reader);
	if (r < 0)
		return r;
	*ret = TAKE(decoder);
	return 0;
}

void decoder_free(struct decoder *decoder)
{
	if (!decoder)
		return;
	fxt_reader_free(decoder->reader);
	event_batch_done(&decoder->batch);
	cgroup_info_unref(decoder->last_cgroup);
	free(decoder->document);
	free(decoder);
}

int decoder_read(struct decoder *decoder, const struct event **ret)
{
	struct event_batch *batch = &decoder->batch;
	const struct fxt_record *record;

	event_batch_clear(batch);
	/* Events in hand are not kept waiting while a live stream is quiet. */
	while (decoder->error == 0 && batch->count < BATCH_EVENTS &&
	       (batch->count == 0 || fxt_reader_ready(decoder->reader))) {
		int r = fxt_reader_next(decoder->reader, &record);

		if (r == 0 && decoder->saw_header && !decoder->inside_file)
			break;
		if (r == 0)
			r = decoder->saw_header ? -ENODATA : -ENOMSG;
		decoder->error = r < 0 ? r : decode_record(decoder, record);
	}
	*ret = batch->events;
	return batch->count > 0 ? (int)batch->count : decoder->error;
}

uint64_t decoder_offset(const struct decoder *decoder)
{
	return fxt_reader_offset(decoder->reader);
}
