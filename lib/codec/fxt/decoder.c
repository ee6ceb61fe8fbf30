/* SPDX-License-Identifier: MIT */

/* Reading FXT: its records in turn, and the switches and wakeups that are nearly all of them. */

#include "codec/codec.h"
#include "codec/fxt/decoding.h"
#include "codec/fxt/encoder.h"

#define BATCH_EVENTS 1024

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

static int why_no_place(struct decoder *decoder, uint64_t time, uint16_t cpu)
{
	return decoder_check_order(decoder, time) ?: cpu < MAX_CPUS ? -ENOMEM : ERROR_CORRUPT;
}

/* For speed, switches and wakeups go through their arguments only once. */
static int decode_switch(struct decoder *decoder, const struct fxt_record *record)
{
	struct event *event = place_for(decoder, record->change.time, record->change.cpu);

	if (unlikely(!event))
		return why_no_place(decoder, record->change.time, record->change.cpu);
	event->kind = EVENT_SWITCH;
	event->change.prev = tid_of(record->change.outgoing);
	event->change.next = tid_of(record->change.incoming);
	decoder->switch_time = event->time;
	decoder->stacks.tid = event->change.next;
	decoder->stacks.cpu = event->cpu;
	event->change.prev_priority = event->change.next_priority = DEFAULT_PRIORITY;
	event->change.prev_state = thread_state_implied_by(record->change.outgoing_state);
	for (const struct fxt_argument *at = record->arguments;
	     at < record->arguments + record->n_arguments; at++) {
		enum word name = word_of(decoder, &at->name);

		if (at->type == FXT_ARGUMENT_STRING) {
			if (name == WORD_SLEEP)
				event->change.sleep.kind = sleep_kind_of(decoder, &at->string);
			else if (name == WORD_STATE)
				event->change.prev_state =
					find_name(&at->string, thread_state_names, N_THREAD_STATES,
						  event->change.prev_state);
		} else if (name == WORD_INCOMING_WEIGHT) {
			event->change.next_priority = priority_for(at->number);
		} else if (name == WORD_FUTEX) {
			event->change.sleep.futex = at->number & MAX_FUTEX_HASH;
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
		return why_no_place(decoder, record->wakeup.time, record->wakeup.cpu);
	event->kind = EVENT_WAKEUP;
	event->wakeup.tid = tid_of(record->wakeup.thread);
	event->wakeup.priority = DEFAULT_PRIORITY;
	for (const struct fxt_argument *at = record->arguments;
	     at < record->arguments + record->n_arguments; at++) {
		enum word name = word_of(decoder, &at->name);

		if (at->type == FXT_ARGUMENT_STRING) {
			if (name == WORD_VIA)
				event->wakeup.via = sleep_kind_of(decoder, &at->string);
			else if (name == WORD_INTERRUPT)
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
		return word_of(decoder, &record->blob.name) == WORD_STACK
			       ? decode_stack(decoder, &record->blob)
			       : decode_blob(decoder, &record->blob);
	case FXT_RECORD_STRING:
		decoder->interrupt_at[record->string.index] = NO_INTERRUPT;
		decoder->word_at[record->string.index] =
			find_name(&record->string, vocabulary, N_WORDS, WORD_NONE);
		decoder->sleep_kind_at[record->string.index] =
			find_name(&record->string, sleep_kind_names, N_SLEEP_KINDS, SLEEP_UNKNOWN);
		return 0;
	default:
		return 0;
	}
}

/* Returns what has ended the input, once it has: an error, or 1 for its proper end. */
static int fill_batch(struct decoder *decoder, struct fxt_reader *reader)
{
	const struct event_batch *batch = &decoder->batch;
	const struct fxt_record *record;
	int r = 0;

	while (r == 0 && batch->count < BATCH_EVENTS &&
	       (batch->count == 0 || fxt_reader_ready(reader))) {
		r = fxt_reader_next(reader, &record);
		if (r == 0)
			return !decoder->saw_header   ? ERROR_NO_HEADER
			       : decoder->inside_file ? ERROR_CUT_OFF
						      : 1;
		r = r < 0 ? r : decode_record(decoder, record);
	}
	return error_from_fxt(r);
}

static int decode(struct decompressor *input, event_sink_fn sink, void *userdata,
		  struct trace_outcome *outcome)
{
	CLEANUP(free) struct decoder *decoder = calloc(1, sizeof(*decoder));
	struct fxt_reader *reader;
	int end = 0, r = 0;

	outcome->error = decoder ? fxt_reader_new(decompressor_read, input, &reader) : -ENOMEM;
	if (outcome->error < 0)
		return 0;
	while (end == 0 && r == 0) {
		end = fill_batch(decoder, reader);
		outcome->any |= decoder->batch.count > 0;
		r = decoder->batch.count > 0 ? event_batch_pass(&decoder->batch, sink, userdata)
					     : 0;
	}
	outcome->error = r == 0 ? MIN(end, 0) : 0;
	outcome->complete = r == 0 && end > 0 && !decoder->was_cut_short;
	outcome->offset = fxt_reader_offset(reader);

	fxt_reader_free(reader);
	event_batch_done(&decoder->batch);
	cgroup_info_unref(decoder->last_cgroup);
	stack_coder_done(&decoder->stacks);
	free(decoder->document);
	return MIN(r, 0);
}

/* Goes by the name of the first provider. FXT that is too short to have one counts as ours. */
static bool recognizes(struct decompressor *input)
{
	const size_t name_at = 2 * sizeof(uint64_t), wanted = name_at + sizeof("tracerd");
	const char *start;
	size_t size = decompressor_peek(input, wanted, &start);

	return starts_as_fxt(start, size) &&
	       (size < wanted || strncmp(start + name_at, "tracerd", sizeof("tracerd")) == 0);
}

const struct codec fxt_codec = {&fxt_format, recognizes, decode};
