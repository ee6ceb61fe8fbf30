/* SPDX-License-Identifier: MIT */

#include "codec/fxt/encoder.h"

#include "base/first-error.h"
#include "codec/fxt/record-writer.h"

#define GENERATION_BITS (32 - GENERATION_SHIFT)

/* The last thread to have had a tid in this file. Kept small, since it stays after an exit. */
struct tid_owner {
	uint32_t tid;
	uint32_t generation : GENERATION_BITS;
	uint32_t fingerprint : 32 - GENERATION_BITS; /* of the start time; 0 if that is unknown */
};

/* A thread's tag in the state is its koid, once the open file has described it. */
struct encoder {
	const struct file_target *target;
	struct record_writer writer;
	struct id_table owners;
	int error; /* from describing a thread */
};

/* Viewers take one koid for one thread, so each later owner of a tid gets another. */
static uint32_t koid_for(struct encoder *encoder, uint32_t tid, uint64_t start_time)
{
	const uint32_t fingerprints = (1U << GENERATION_SHIFT) - 1;
	uint32_t fingerprint = start_time ? start_time % fingerprints + 1 : 0;
	struct tid_owner *owner = id_table_ensure(&encoder->owners, tid);

	if (!owner) {
		record_error(encoder, -ENOMEM);
		return 0;
	}
	if (owner->fingerprint != fingerprint && owner->fingerprint != 0)
		owner->generation = (owner->generation + 1) % N_GENERATIONS;
	owner->fingerprint = fingerprint;
	return tid | (uint32_t)owner->generation << GENERATION_SHIFT;
}

static void describe(struct encoder *encoder, const struct sched_state *state,
		     struct thread_slot *thread, const struct event *description)
{
	const struct thread_info *info = description->thread;
	uint32_t process_koid = koid_for(encoder, info->id.pid, info->id.process_start_time);

	thread->tag = koid_for(encoder, info->id.tid, info->id.start_time);
	record_error(encoder,
		     encoder->error
			     ?: write_thread(&encoder->writer, description, thread->tag,
					     process_koid, sched_state_process_name(state, info)));
}

/* Returns the koid for one of the event's tids, and describes the thread at its first mention. */
static inline uint32_t mention(struct encoder *encoder, const struct event *event,
			       const struct event_context *context, size_t which)
{
	struct thread_slot *thread = context->threads[which];

	if (!thread)
		return event->tids[which];
	if (unlikely(thread->tag == 0))
		describe(encoder, context->state, thread,
			 &(struct event){event->time, .thread = thread->info,
					 .exited = thread->activity == ACTIVITY_DEAD,
					 .sleep = sched_state_sleep(context->state, thread)});
	return thread->tag;
}

/* Writes a change at once, as an earlier file may know the thread. A new one awaits a mention. */
static int put_description(struct encoder *encoder, const struct event *event,
			   const struct sched_state *state)
{
	struct thread_slot *thread = sched_state_thread(state, event->thread->id.tid);

	if (thread && !thread_info_continues(thread->info, event->thread))
		thread->tag = 0;
	else if (thread && (thread->tag || !thread_info_equal(thread->info, event->thread)))
		describe(encoder, state, thread, event);
	return encoder->error;
}

static int put_on_thread(struct encoder *encoder, const struct event *event,
			 const struct event_context *context)
{
	const struct thread_identity *id =
		context->threads[0] ? &context->threads[0]->info->id : NULL;
	uint32_t koid = mention(encoder, event, context, 0);
	uint32_t process_koid = id ? koid_for(encoder, id->pid, id->process_start_time) : koid;

	return encoder->error
		       ?: (event->kind == EVENT_APP     ? write_app
			   : event->kind == EVENT_STACK ? write_stack
			   : event->kind == EVENT_BUDGET
				   ? write_budget
				   : write_migration)(&encoder->writer, event, koid, process_koid);
}

static void done(void *self)
{
	struct encoder *encoder = self;

	record_writer_close(&encoder->writer);
	id_table_clear(&encoder->owners);
	encoder->error = 0;
}

static int flush(void *self)
{
	return fxt_writer_flush(((struct encoder *)self)->writer.fxt);
}

static __attribute__((noinline)) int put_other(struct encoder *encoder, const struct event *event,
					       const struct event_context *context)
{
	struct record_writer *writer = &encoder->writer;

	switch (event->kind) {
	case EVENT_MIGRATION:
	case EVENT_BUDGET:
	case EVENT_STACK:
	case EVENT_APP:
		return put_on_thread(encoder, event, context);
	case EVENT_INTERRUPT:
		return write_interrupt(writer, event);
	case EVENT_THROTTLE:
		return write_throttle(writer, event);
	case EVENT_STEAL:
	case EVENT_FREQUENCY:
		return write_cpu_reading(writer, event);
	case EVENT_THREAD:
		return put_description(encoder, event, context->state);
	case EVENT_GAP:
	case EVENT_GAP_END:
	case EVENT_LOSS:
		return write_marker(writer, event);
	case EVENT_CATEGORIES:
		return write_document(writer, event, "missing_events",
				      categories_to_event_names(event->missing_categories));
	case EVENT_CLOCK:
		return write_document(writer, event, "wall_time",
				      json_object_new_uint64(event->wall_time))
			       ?: write_clock_snapshot(writer, event);
	case EVENT_TOPOLOGY:
		return write_document(writer, event, "topology", topology_to_json(event->topology));
	case EVENT_FILE_BEGIN:
		done(encoder);
		return record_writer_open(writer, encoder->target->write, encoder->target->userdata)
			       ?: write_document(writer, event, "header",
						 json_object_get(event->header));
	case EVENT_FILE_END:
		return write_document(writer, event, "complete",
				      json_object_new_boolean(event->complete))
			       ?: flush(encoder);
	case EVENT_THREAD_GONE: /* a reader forgets a thread that has exited by itself */
	case EVENT_SWITCH:
	case EVENT_WAKEUP:
		break;
	}
	return 0;
}

static int put(void *self, const struct event *event, const struct event_context *context)
{
	struct encoder *encoder = self;
	uint32_t first, second;

	if (unlikely(event->kind != EVENT_SWITCH && event->kind != EVENT_WAKEUP))
		return put_other(encoder, event, context);
	first = mention(encoder, event, context, 0);
	second = mention(encoder, event, context, 1);
	if (unlikely(encoder->error))
		return encoder->error;
	return event->kind == EVENT_SWITCH ? write_switch(&encoder->writer, event, first, second)
					   : write_wakeup(&encoder->writer, event, first, second);
}

static int init(void *self, const struct file_target *target)
{
	*(struct encoder *)self = (struct encoder){target, .owners = ID_TABLE(struct tid_owner)};
	return 0;
}

static uint64_t file_size(const void *self)
{
	return fxt_writer_size(((const struct encoder *)self)->writer.fxt);
}

const struct file_format fxt_format = {
	.name = "fxt",
	.extensions = {".fxt"},
	.size = sizeof(struct encoder),
	.init = init,
	.put = put,
	.done = done,
	.flush = flush,
	.file_size = file_size,
};
