/* SPDX-License-Identifier: MIT */

#include <endian.h>
#include <string.h>

#include "base/limits.h"
#include "codec/codec.h"
#include "codec/packed/details.h"
#include "codec/packed/encoder.h"
#include "model/batch.h"

#define BATCH_EVENTS 1024

struct decoder {
	struct block block;
	struct block_buffers buffers;
	uint64_t time, n_bits; /* the second counts those that have been read */
	unsigned last_class;
	bool saw_header, inside_file, was_cut_short;
	bool is_skipping; /* what restates a file that it has read from further back */

	struct shape *shapes;
	uint32_t n_shapes;
	struct cgroup_info *last_cgroup;
	struct event_batch batch;
	struct prediction known;
	struct stack_coder stacks;
};

/* Whatever is wrong with a block, this is the column that remembers it. */
static inline struct cursor *details_of(struct decoder *decoder)
{
	return &decoder->block.columns[COLUMN_DETAILS];
}

static inline uint32_t fail(struct decoder *decoder)
{
	return cursor_fail(details_of(decoder));
}

static inline uint32_t take_raw(struct decoder *decoder, unsigned column)
{
	struct cursor *cursor = &decoder->block.columns[column];

	return likely(cursor->at < cursor->end) ? *cursor->at++ : fail(decoder);
}

static inline uint32_t take_byte(struct decoder *decoder, enum column column)
{
	uint32_t value = take_raw(decoder, column);

	return likely(value < ESCAPE)
		       ? value
		       : value + cursor_number_below(details_of(decoder), MAX_SHAPES);
}

static inline uint32_t take_wide(struct decoder *decoder, enum column column, uint32_t limit)
{
	uint32_t value = take_raw(decoder, column);

	value |= take_byte(decoder, column + 1) << 8;
	return likely(value < limit) ? value : fail(decoder);
}

static inline uint16_t take_cpu(struct decoder *decoder)
{
	return take_wide(decoder, COLUMN_CPU, MAX_CPUS);
}

static inline uint32_t take_thread(struct decoder *decoder)
{
	return take_wide(decoder, COLUMN_THREAD, decoder->known.n_threads);
}

static inline int16_t take_priority(struct decoder *decoder, unsigned is_stored, uint32_t number)
{
	if (likely(!is_stored))
		return decoder->known.threads[number].priority;
	return (int16_t)(DEFAULT_PRIORITY + (uint64_t)cursor_signed(details_of(decoder)));
}

static inline uint64_t take_delay(struct decoder *decoder, unsigned column)
{
	const struct cursor *bits = &decoder->block.columns[COLUMN_BITS];
	uint32_t symbol = take_raw(decoder, column);
	unsigned shift = MAX(symbol >> DELAY_BITS, 1) - 1;
	uint64_t word, at = decoder->n_bits;

	if (unlikely(symbol == ESCAPE))
		return cursor_number(details_of(decoder));
	if (unlikely(at + shift > (uint64_t)(bits->end - bits->at) * 8))
		return fail(decoder);
	decoder->n_bits += shift;
	memcpy(&word, bits->at + at / 8, sizeof(word));
	return (uint64_t)(symbol - (shift << DELAY_BITS)) << shift |
	       (le64toh(word) >> at % 8 & ((UINT64_C(1) << shift) - 1));
}

static inline uint32_t take_second(struct decoder *decoder, enum second second, uint32_t first,
				   uint16_t cpu)
{
	const struct prediction *known = &decoder->known;

	switch (second) {
	case SECOND_STORED:
		return take_thread(decoder);
	case SECOND_QUEUED:
		return known->cpus[cpu].queued;
	case SECOND_AS_BEFORE:
		return known->threads[first].waker;
	case SECOND_RUNNING:
		return known->cpus[take_cpu(decoder)].current;
	case SECOND_HERE:
		return known->cpus[known->cpu].current;
	default:
		return 0;
	}
}

static inline void take_switch(struct decoder *decoder, struct shape shape, struct event *event)
{
	struct prediction *known = &decoder->known;
	uint32_t prev, next;

	event->cpu = shape.flags & SHAPE_CPU ? take_cpu(decoder) : known->cpu;
	prev = shape.flags & SHAPE_FIRST ? take_thread(decoder) : known->cpus[event->cpu].current;
	next = take_second(decoder, shape.second, prev, event->cpu);
	event->change.prev = known->threads[prev].tid;
	event->change.next = known->threads[next].tid;
	event->change.prev_priority =
		take_priority(decoder, shape.flags & SHAPE_FIRST_PRIORITY, prev);
	event->change.next_priority =
		take_priority(decoder, shape.flags & SHAPE_SECOND_PRIORITY, next);
	event->change.prev_state = shape.state;
	event->change.sleep.kind = shape.sleep;
	event->change.sleep.futex = shape.flags & SHAPE_SAME_FUTEX ? known->threads[prev].futex : 0;
	if (shape.flags & SHAPE_FUTEX)
		event->change.sleep.futex = take_byte(decoder, COLUMN_FUTEX) & MAX_FUTEX_HASH;
	predict_from_switch(known, event, prev, next);
}

static inline void take_wakeup(struct decoder *decoder, struct shape shape, struct event *event)
{
	struct prediction *known = &decoder->known;
	uint16_t cpu = shape.flags & SHAPE_CPU ? take_cpu(decoder) : 0;
	uint32_t number = shape.flags & SHAPE_FIRST ? take_thread(decoder) : known->moved, waker;

	event->cpu = shape.flags & SHAPE_CPU ? cpu : known->threads[number].cpu;
	waker = take_second(decoder, shape.second, number, event->cpu);
	event->wakeup.tid = known->threads[number].tid;
	event->wakeup.waker = known->threads[waker].tid;
	event->wakeup.priority = take_priority(decoder, shape.flags & SHAPE_FIRST_PRIORITY, number);
	event->wakeup.waker_kind = shape.state;
	event->wakeup.new_thread = shape.flags & SHAPE_NEW_THREAD;
	event->wakeup.via = shape.sleep;
	predict_from_wakeup(known, event, number, waker);
}

static void take_migration(struct decoder *decoder, struct shape shape, struct event *event)
{
	struct prediction *known = &decoder->known;
	uint32_t number;

	event->cpu = take_cpu(decoder);
	number = take_thread(decoder);
	event->migration.tid = known->threads[number].tid;
	event->migration.from =
		shape.flags & SHAPE_FROM ? take_cpu(decoder) : known->threads[number].cpu;
	event->migration.priority =
		take_priority(decoder, shape.flags & SHAPE_FIRST_PRIORITY, number);
	predict_from_migration(known, event, number);
}

static void take_interrupt(struct decoder *decoder, struct shape shape, struct event *event)
{
	event->cpu = shape.flags & SHAPE_CPU ? take_cpu(decoder) : decoder->known.cpu;
	event->interrupt.name = shape.interrupt;
	event->interrupt.soft = shape.flags & SHAPE_SOFT;
	event->interrupt.begins = shape.flags & SHAPE_BEGINS;
	predict_from_cpu(&decoder->known, event->cpu);
}

static int add_shape(struct decoder *decoder, uint32_t number)
{
	struct shape *shapes = decoder->shapes;

	if (number > decoder->n_shapes || number >= MAX_SHAPES)
		return ERROR_CORRUPT;
	if (powerof2(number + 1))
		shapes = reallocarray(shapes, 2 * (size_t)number + 1, sizeof(*shapes));
	if (!shapes)
		return -ENOMEM;
	decoder->shapes = shapes;
	shapes[decoder->n_shapes++] = details_take_shape(details_of(decoder));
	return 0;
}

/* These return 1 if they have filled in the event, and 0 if there was only a thread's number. */
static __attribute__((noinline)) int take_other(struct decoder *decoder, struct shape shape,
						struct event *event)
{
	int r;

	if (!decoder->inside_file && shape.kind != EVENT_FILE_BEGIN)
		return decoder->saw_header ? ERROR_CORRUPT : ERROR_NO_HEADER;
	if (shape.kind == EVENT_THREAD && (shape.flags & SHAPE_NUMBERS))
		return decoder->known.n_threads == MAX_THREAD_NUMBERS
			       ? ERROR_CORRUPT
			       : prediction_add_thread(
					 &decoder->known,
					 cursor_number_below(details_of(decoder), MAX_TID + 1));
	if (shape.kind == EVENT_MIGRATION)
		take_migration(decoder, shape, event);
	else if (shape.kind == EVENT_INTERRUPT)
		take_interrupt(decoder, shape, event);
	predict_stack(&decoder->known, &decoder->stacks);
	r = shape.kind == EVENT_STACK
		    ? stack_coder_take(&decoder->stacks, details_of(decoder), event)
		    : details_take_event(details_of(decoder), event, &decoder->last_cgroup);
	if (r < 0)
		return r;
	decoder->saw_header = true;
	decoder->inside_file = shape.kind != EVENT_FILE_END;
	decoder->was_cut_short |= shape.kind == EVENT_FILE_END && !event->complete;
	return 1;
}

static inline int take_event(struct decoder *decoder, struct event *event)
{
	uint32_t number = take_byte(decoder, COLUMN_SHAPE);
	struct shape shape;
	uint64_t delay;
	int r;

	if (unlikely(number >= decoder->n_shapes) && (r = add_shape(decoder, number)) < 0)
		return r;
	shape = decoder->shapes[number];
	delay = take_delay(decoder, delay_column(decoder->last_class, class_of(&shape)));
	if (unlikely(delay > decoder->block.last_time - decoder->time))
		return ERROR_CORRUPT;
	decoder->time += delay;
	decoder->last_class = class_of(&shape);
	*event = (struct event){decoder->time, shape.kind, shape.flags & SHAPE_SYNTHETIC};

	if (shape.kind == EVENT_SWITCH && likely(decoder->inside_file))
		take_switch(decoder, shape, event);
	else if (shape.kind == EVENT_WAKEUP && likely(decoder->inside_file))
		take_wakeup(decoder, shape, event);
	else
		return take_other(decoder, shape, event);
	return unlikely(details_of(decoder)->failed) ? ERROR_CORRUPT : 1;
}

static int fill_batch(struct decoder *decoder)
{
	struct event_batch *batch = &decoder->batch;
	size_t count = MIN(decoder->block.n_events, BATCH_EVENTS);

	while (batch->capacity < count)
		if (event_batch_grow(batch) < 0)
			return -ENOMEM;
	for (decoder->block.n_events -= count; count > 0; count--) {
		int r = take_event(decoder, &batch->events[batch->count]);

		if (unlikely(r < 0))
			return r;
		batch->count += r;
	}
	return 0;
}

static int begin_block(struct decoder *decoder)
{
	struct block *block = &decoder->block;

	if (block->flags & BLOCK_BEGINS)
		decoder->is_skipping = decoder->inside_file;
	if (decoder->is_skipping && (block->flags & BLOCK_RESTATES)) {
		block->n_events = 0;
		return 0;
	}
	if (block->last_time < block->first_time ||
	    (block->first_time < decoder->time && !(block->flags & BLOCK_BEGINS)))
		return ERROR_CORRUPT;
	decoder->time = block->first_time;
	decoder->n_bits = decoder->last_class = 0;
	if (!(block->flags & BLOCK_RESETS))
		return decoder->saw_header ? 0 : ERROR_NO_HEADER;
	decoder->n_shapes = 0;
	stack_coder_done(&decoder->stacks);
	return prediction_reset(&decoder->known);
}

/* Returns what has ended the input, once it has: an error, or 1 for its proper end. */
static int next_block(struct decoder *decoder, struct decompressor *input, uint64_t *offset,
		      uint64_t *n_events)
{
	ssize_t size = block_read(decompressor_read, input, &decoder->buffers, &decoder->block);

	if (size < 0)
		return (int)size;
	if (size == 0)
		return !decoder->saw_header   ? ERROR_NO_HEADER
		       : decoder->inside_file ? ERROR_CUT_OFF
					      : 1;
	*offset += size;
	*n_events += decoder->block.n_events;
	if (expands_too_much(*n_events * sizeof(struct event) + decoder->buffers.unpacked,
			     decompressor_input_size(input)))
		return ERROR_EXPANSION;
	return begin_block(decoder);
}

static int decode(struct decompressor *input, event_sink_fn sink, void *userdata,
		  struct trace_outcome *outcome)
{
	CLEANUP(free) struct decoder *decoder = calloc(1, sizeof(*decoder));
	uint64_t next_offset = 0, n_events = 0;
	int end = 0, r = 0;

	outcome->error = decoder ? 0 : -ENOMEM;
	if (!decoder)
		return 0;
	while (end == 0 && r == 0) {
		if (decoder->block.n_events == 0) {
			outcome->offset = next_offset;
			end = next_block(decoder, input, &next_offset, &n_events);
		}
		end = end ?: fill_batch(decoder);
		outcome->any |= decoder->batch.count > 0;
		r = decoder->batch.count > 0 ? event_batch_pass(&decoder->batch, sink, userdata)
					     : 0;
	}
	outcome->error = r == 0 ? MIN(end, 0) : 0;
	outcome->complete = r == 0 && end > 0 && !decoder->was_cut_short;

	event_batch_done(&decoder->batch);
	block_buffers_done(&decoder->buffers);
	prediction_done(&decoder->known);
	stack_coder_done(&decoder->stacks);
	cgroup_info_unref(decoder->last_cgroup);
	free(decoder->shapes);
	return MIN(r, 0);
}

static bool recognizes(struct decompressor *input)
{
	const char *start;

	return decompressor_peek(input, strlen(BLOCK_MAGIC), &start) >= strlen(BLOCK_MAGIC) &&
	       memcmp(start, BLOCK_MAGIC, strlen(BLOCK_MAGIC)) == 0;
}

const struct codec packed_codec = {&packed_format, recognizes, decode, block_skip_to};
