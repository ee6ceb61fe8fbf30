/* SPDX-License-Identifier: MIT */

#include "codec/packed/encoder.h"

#include "base/first-error.h"
#include "codec/packed/open-block.h"

/* A thread's tag in the state has this bit once the file has described it, and its number. */
#define DESCRIBED (1U << 31)

/* Saying again how things stand takes at most this part of a file, and is no use in a short one. */
#define RESTATEMENT_SHARE 32
#define BYTES_PER_THREAD 16
#define MIN_SECTION_SIZE MIB

struct encoder {
	const struct file_target *target;
	json_object *header;
	int error;
	uint64_t file_size, section_size; /* the first is before compression */

	struct prediction known;
	struct stack_coder stacks;
	struct open_block out;
};

static int write_counting(void *userdata, const void *data, size_t size)
{
	struct encoder *encoder = userdata;

	encoder->section_size += size;
	return encoder->target->write(encoder->target->userdata, data, size);
}

static int flush(void *self)
{
	struct encoder *encoder = self;

	encoder->file_size += open_block_size(&encoder->out);
	encoder->error = encoder->error ?: open_block_write(&encoder->out, write_counting, encoder);
	open_block_restart(&encoder->out);
	return encoder->error;
}

/* An event may bring a description and a number for each of its threads. */
static inline void make_room(struct encoder *encoder)
{
	if (unlikely(!open_block_has_room(&encoder->out, 5)))
		flush(encoder);
}

static void put_in_details(struct encoder *encoder, const struct event *event,
			   const struct sched_state *state)
{
	put_shape(&encoder->out, event->time,
		  (struct shape){event->kind, .flags = event->synthetic * SHAPE_SYNTHETIC});
	details_put_event(&encoder->out.details, event, state);
}

static void describe(struct encoder *encoder, struct thread_slot *thread, uint64_t time,
		     const struct sched_state *state)
{
	thread->tag |= DESCRIBED;
	put_in_details(encoder,
		       &(struct event){time, EVENT_THREAD, .thread = thread->info,
				       .exited = thread->activity == ACTIVITY_DEAD,
				       .sleep = sched_state_sleep(state, thread)},
		       state);
}

static __attribute__((noinline)) uint32_t add_thread(struct encoder *encoder,
						     const struct event *event,
						     const struct event_context *context,
						     size_t which)
{
	struct thread_slot *thread = context->threads[which];
	uint32_t number = encoder->known.n_threads;

	if (thread && !(thread->tag & DESCRIBED))
		describe(encoder, thread, event->time, context->state);
	put_shape(&encoder->out, event->time, (struct shape){EVENT_THREAD, .flags = SHAPE_NUMBERS});
	bytes_put_number(&encoder->out.details, event->tids[which]);
	record_error(encoder, prediction_add_thread(&encoder->known, event->tids[which]));
	if (encoder->error)
		return 0;
	if (thread)
		thread->tag = DESCRIBED | number;
	return number;
}

/* Returns the number of one of the event's threads, which gets one at its first mention. */
static inline uint32_t mention(struct encoder *encoder, const struct event *event,
			       const struct event_context *context, size_t which)
{
	const struct thread_slot *thread = context->threads[which];
	uint32_t number = thread ? thread->tag & ~DESCRIBED : 0;

	return likely(number || !event->tids[which]) ? number
						     : add_thread(encoder, event, context, which);
}

static inline void put_priority(struct encoder *encoder, unsigned is_stored, int16_t priority)
{
	if (unlikely(is_stored))
		bytes_put_signed(&encoder->out.details, priority - DEFAULT_PRIORITY);
}

static inline void put_cpu_and_first(struct encoder *encoder, unsigned flags, uint16_t cpu,
				     uint32_t first)
{
	if (flags & SHAPE_CPU)
		put_wide(&encoder->out, COLUMN_CPU, cpu);
	if (flags & SHAPE_FIRST)
		put_wide(&encoder->out, COLUMN_THREAD, first);
}

static inline void put_switch(struct encoder *encoder, const struct event *event, uint32_t prev,
			      uint32_t next)
{
	struct prediction *known = &encoder->known;
	const struct known_cpu *cpu = &known->cpus[event->cpu];
	const struct known_thread *threads = known->threads;
	uint8_t futex = event->change.sleep.futex;
	const struct shape shape = {
		EVENT_SWITCH,
		next == 0             ? SECOND_NONE
		: next == cpu->queued ? SECOND_QUEUED
				      : SECOND_STORED,
		event->change.prev_state,
		event->change.sleep.kind,
		event->synthetic * SHAPE_SYNTHETIC | (event->cpu != known->cpu) * SHAPE_CPU |
			(prev != cpu->current) * SHAPE_FIRST |
			(event->change.prev_priority != threads[prev].priority) *
				SHAPE_FIRST_PRIORITY |
			(event->change.next_priority != threads[next].priority) *
				SHAPE_SECOND_PRIORITY |
			(futex == 0                     ? 0
			 : futex == threads[prev].futex ? SHAPE_SAME_FUTEX
							: SHAPE_FUTEX),
	};

	put_shape(&encoder->out, event->time, shape);
	put_cpu_and_first(encoder, shape.flags, event->cpu, prev);
	if (shape.second == SECOND_STORED)
		put_wide(&encoder->out, COLUMN_THREAD, next);
	put_priority(encoder, shape.flags & SHAPE_FIRST_PRIORITY, event->change.prev_priority);
	put_priority(encoder, shape.flags & SHAPE_SECOND_PRIORITY, event->change.next_priority);
	if (shape.flags & SHAPE_FUTEX)
		put_byte(&encoder->out, COLUMN_FUTEX, futex);
	predict_from_switch(known, event, prev, next);
}

static inline enum second find_waker(const struct prediction *known, uint32_t number,
				     uint32_t waker)
{
	if (waker == 0)
		return SECOND_NONE;
	if (waker == known->threads[number].waker)
		return SECOND_AS_BEFORE;
	if (waker == known->cpus[known->cpu].current)
		return SECOND_HERE;
	return waker == known->cpus[known->threads[waker].cpu].current ? SECOND_RUNNING
								       : SECOND_STORED;
}

static inline void put_wakeup(struct encoder *encoder, const struct event *event, uint32_t number,
			      uint32_t waker)
{
	struct prediction *known = &encoder->known;
	const struct known_thread *thread = &known->threads[number];
	const struct shape shape = {
		EVENT_WAKEUP,
		find_waker(known, number, waker),
		event->wakeup.waker_kind,
		event->wakeup.via,
		event->synthetic * SHAPE_SYNTHETIC | (event->cpu != thread->cpu) * SHAPE_CPU |
			(number != known->moved || encoder->out.last_class != N_CLASSES - 1) *
				SHAPE_FIRST |
			(event->wakeup.priority != thread->priority) * SHAPE_FIRST_PRIORITY |
			event->wakeup.new_thread * SHAPE_NEW_THREAD,
	};

	put_shape(&encoder->out, event->time, shape);
	put_cpu_and_first(encoder, shape.flags, event->cpu, number);
	if (shape.second == SECOND_STORED)
		put_wide(&encoder->out, COLUMN_THREAD, waker);
	else if (shape.second == SECOND_RUNNING)
		put_wide(&encoder->out, COLUMN_CPU, known->threads[waker].cpu);
	put_priority(encoder, shape.flags & SHAPE_FIRST_PRIORITY, event->wakeup.priority);
	predict_from_wakeup(known, event, number, waker);
}

static void put_migration(struct encoder *encoder, const struct event *event, uint32_t number)
{
	const struct known_thread *thread = &encoder->known.threads[number];
	unsigned flags = event->synthetic * SHAPE_SYNTHETIC | SHAPE_CPU | SHAPE_FIRST |
			 (event->migration.from != thread->cpu) * SHAPE_FROM |
			 (event->migration.priority != thread->priority) * SHAPE_FIRST_PRIORITY;

	put_shape(&encoder->out, event->time, (struct shape){EVENT_MIGRATION, .flags = flags});
	put_cpu_and_first(encoder, flags, event->cpu, number);
	if (flags & SHAPE_FROM)
		put_wide(&encoder->out, COLUMN_CPU, event->migration.from);
	put_priority(encoder, flags & SHAPE_FIRST_PRIORITY, event->migration.priority);
	predict_from_migration(&encoder->known, event, number);
}

static void put_interrupt(struct encoder *encoder, const struct event *event)
{
	unsigned flags = event->synthetic * SHAPE_SYNTHETIC |
			 (event->cpu != encoder->known.cpu) * SHAPE_CPU |
			 event->interrupt.soft * SHAPE_SOFT |
			 event->interrupt.begins * SHAPE_BEGINS;

	put_shape(&encoder->out, event->time,
		  (struct shape){EVENT_INTERRUPT, .flags = flags,
				 .interrupt = event->interrupt.name});
	put_cpu_and_first(encoder, flags, event->cpu, 0);
	predict_from_cpu(&encoder->known, event->cpu);
}

static void put_stack(struct encoder *encoder, const struct event *event)
{
	put_shape(&encoder->out, event->time, (struct shape){EVENT_STACK});
	predict_stack(&encoder->known, &encoder->stacks);
	stack_coder_put(&encoder->stacks, &encoder->out.details, event);
}

/* Writes a change at once, as an earlier file may know the thread. A new one awaits a mention. */
static void put_description(struct encoder *encoder, const struct event *event,
			    const struct sched_state *state)
{
	struct thread_slot *thread = sched_state_thread(state, event->thread->id.tid);

	if (thread && !thread_info_continues(thread->info, event->thread)) {
		thread->tag = 0;
	} else if (thread && (thread->tag || !thread_info_equal(thread->info, event->thread))) {
		thread->tag |= DESCRIBED;
		put_in_details(encoder, event, state);
	}
}

/* Ends the block, and begins one that needs none before it. */
static void reset(struct encoder *encoder, const struct sched_state *state, unsigned flags)
{
	struct thread_slot *thread;

	flush(encoder);
	ID_TABLE_FOREACH(thread, &state->threads)
		thread->tag &= DESCRIBED;
	id_table_clear(&encoder->out.shapes);
	stack_coder_done(&encoder->stacks);
	record_error(encoder, prediction_reset(&encoder->known));
	encoder->out.block.flags = BLOCK_RESETS | flags;
}

static void begin_file(struct encoder *encoder, const struct event *begin,
		       const struct sched_state *state)
{
	open_block_restart(&encoder->out);
	encoder->error = 0;
	encoder->out.details.failed = false;
	encoder->file_size = encoder->section_size = encoder->out.block.wall_offset = 0;
	json_object_put(encoder->header);
	encoder->header = json_object_get(begin->header);
	reset(encoder, state, BLOCK_BEGINS);
	put_in_details(encoder, begin, state);
}

static __attribute__((noinline)) void put_other(struct encoder *encoder, const struct event *event,
						const struct event_context *context)
{
	struct thread_slot *thread = context->threads[0];

	switch (event->kind) {
	case EVENT_MIGRATION:
		put_migration(encoder, event, mention(encoder, event, context, 0));
		break;
	case EVENT_INTERRUPT:
		put_interrupt(encoder, event);
		break;
	case EVENT_THREAD:
		put_description(encoder, event, context->state);
		break;
	case EVENT_THREAD_GONE:
		if (thread && thread->tag)
			put_in_details(encoder, event, context->state);
		break;
	case EVENT_STACK:
		if (thread && !thread->tag)
			describe(encoder, thread, event->time, context->state);
		put_stack(encoder, event);
		break;
	case EVENT_APP:
	case EVENT_BUDGET:
		if (thread && !thread->tag)
			describe(encoder, thread, event->time, context->state);
		/* Only viewers need a span that goes on in the next file to end. */
		if (!event->closing)
			put_in_details(encoder, event, context->state);
		break;
	case EVENT_FILE_BEGIN:
		begin_file(encoder, event, context->state);
		break;
	case EVENT_CLOCK:
		encoder->out.block.wall_offset = event->wall_time - event->time;
		put_in_details(encoder, event, context->state);
		break;
	case EVENT_FILE_END:
		put_in_details(encoder, event, context->state);
		flush(encoder);
		break;
	case EVENT_THROTTLE:
	case EVENT_STEAL:
	case EVENT_FREQUENCY:
	case EVENT_GAP:
	case EVENT_GAP_END:
	case EVENT_LOSS:
	case EVENT_CATEGORIES:
	case EVENT_TOPOLOGY:
		put_in_details(encoder, event, context->state);
		break;
	case EVENT_SWITCH: /* the caller takes these two */
	case EVENT_WAKEUP:
		break;
	}
}

static ALWAYS_INLINE void put_event(struct encoder *encoder, const struct event *event,
				    const struct event_context *context)
{
	uint32_t first, second;

	make_room(encoder);
	if (unlikely(event->kind != EVENT_SWITCH && event->kind != EVENT_WAKEUP)) {
		put_other(encoder, event, context);
		return;
	}
	first = mention(encoder, event, context, 0);
	second = mention(encoder, event, context, 1);
	if (event->kind == EVENT_SWITCH)
		put_switch(encoder, event, first, second);
	else
		put_wakeup(encoder, event, first, second);
}

struct restatement {
	struct encoder *encoder;
	const struct sched_state *state;
};

static int restate_event(void *userdata, const struct event *event, size_t count)
{
	const struct restatement *restatement = userdata;
	struct event_context context = {restatement->state};

	for (size_t i = 0; i < event_kinds[event->kind].n_tids; i++)
		context.threads[i] = sched_state_thread(context.state, event->tids[i]);
	put_event(restatement->encoder, event, &context);
	return restatement->encoder->error;
}

/* Writes what a file that began here would open with, so that a reader can skip what is before. */
static __attribute__((noinline)) void begin_section(struct encoder *encoder,
						    const struct sched_state *state)
{
	uint64_t time = encoder->out.block.last_time;

	reset(encoder, state, BLOCK_BEGINS | BLOCK_RESTATES);
	put_in_details(encoder, &(struct event){time, EVENT_FILE_BEGIN, .header = encoder->header},
		       state);
	sched_state_replay(state, time, restate_event, &(struct restatement){encoder, state});
	reset(encoder, state, 0);
	encoder->section_size = 0;
}

static inline bool is_section_full(const struct encoder *encoder, const struct sched_state *state)
{
	uint64_t n_threads = MIN(state->threads.count, encoder->known.n_threads);

	return encoder->section_size >=
		       MAX(MIN_SECTION_SIZE, n_threads * BYTES_PER_THREAD * RESTATEMENT_SHARE) ||
	       encoder->known.n_threads >= MAX_THREAD_NUMBERS / 2;
}

static int put(void *self, const struct event *event, const struct event_context *context)
{
	struct encoder *encoder = self;

	/* The state is ahead of the synthetic events that open or close a file. */
	if (unlikely(is_section_full(encoder, context->state)) && event_is_occurrence(event))
		begin_section(encoder, context->state);
	put_event(encoder, event, context);
	return encoder->error;
}

static int init(void *self, const struct file_target *target)
{
	struct encoder *encoder = self;

	encoder->target = target;
	encoder->out.shapes = ID_TABLE(struct shape_entry);
	return 0;
}

static void done(void *self)
{
	struct encoder *encoder = self;

	json_object_put(encoder->header);
	open_block_done(&encoder->out);
	prediction_done(&encoder->known);
	stack_coder_done(&encoder->stacks);
}

static uint64_t file_size(const void *self)
{
	const struct encoder *encoder = self;

	return encoder->file_size + open_block_size(&encoder->out);
}

const struct file_format packed_format = {
	.name = "packed",
	.extensions = {".packed"},
	.size = sizeof(struct encoder),
	.init = init,
	.put = put,
	.done = done,
	.flush = flush,
	.file_size = file_size,
};
