/* SPDX-License-Identifier: MIT */

/* The order of a file, and its switches and wakeups. */

#include "codec/fxt/decoding.h"

#define BATCH_EVENTS 1024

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

int decoder_emit(struct decoder *decoder, const struct event *event)
{
	int r = event->kind == EVENT_FILE_BEGIN ? 0 : check_place(decoder, event->time);

	if (r < 0)
		return r;
	decoder->saw_header = true;
	decoder->inside_file = event->kind != EVENT_FILE_END;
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
	event->kind = EVENT_SWITCH;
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
	event->kind = EVENT_WAKEUP;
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
