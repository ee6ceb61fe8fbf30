/* SPDX-License-Identifier: MIT */

#include "codec/fxt/encoder.h"

#include <errno.h>

#include "codec/fxt/record-writer.h"
#include "model/state.h"

#define GENERATION_BITS (32 - GENERATION_SHIFT)

/* The last thread to have had a tid in this file. Kept small, since the dead stay on. */
struct tid_owner {
	uint32_t tid;
	uint32_t generation : GENERATION_BITS;
	uint32_t fingerprint : 32 - GENERATION_BITS; /* of the start time; 0 if that is unknown */
};

/* A thread's tag in the state is its koid, once the open file has described it. */
struct encoder {
	struct record_writer writer;
	struct id_table owners;
	int error; /* the first since the caller was last told */
	struct sched_state state;
};

static inline bool is_open(const struct encoder *encoder)
{
	return encoder->writer.fxt;
}

static inline void record_error(struct encoder *encoder, int result)
{
	if (likely(result >= 0))
		return;
	encoder->error = encoder->error ?: result;
	encoder_abandon(encoder);
}

static int take_error(struct encoder *encoder)
{
	int error = encoder->error;

	encoder->error = 0;
	return error;
}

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

static uint32_t process_koid_for(struct encoder *encoder, const struct thread_info *info)
{
	return koid_for(encoder, info->id.pid, info->id.process_start_time);
}

static void describe(struct encoder *encoder, struct thread_slot *thread, uint64_t time)
{
	const struct thread_info *info = thread->info;
	const struct thread_slot *leader = sched_state_thread(&encoder->state, info->id.pid);
	const char *process_name = thread_info_process_name(info);
	uint32_t process_koid = process_koid_for(encoder, info);

	/* The process may have been renamed since this thread was described. */
	if (leader && leader->info->id.start_time == info->id.process_start_time)
		process_name = leader->info->name;
	thread->tag = koid_for(encoder, info->id.tid, info->id.start_time);
	if (is_open(encoder))
		record_error(encoder, write_thread(&encoder->writer, time, info, thread->tag,
						   process_koid, process_name));
}

/* Returns the thread's koid, describing it first if this is its first mention. */
static inline uint32_t mention(struct encoder *encoder, struct thread_slot *thread, uint32_t tid,
			       uint64_t time)
{
	if (!thread)
		return tid;
	if (unlikely(thread->tag == 0) && is_open(encoder))
		describe(encoder, thread, time);
	return thread->tag;
}

static inline void put_switch(struct encoder *encoder, const struct event *event,
			      struct thread_slot *prev, struct thread_slot *next)
{
	uint32_t prev_koid = mention(encoder, prev, event->change.prev, event->time);
	uint32_t next_koid = mention(encoder, next, event->change.next, event->time);

	if (is_open(encoder))
		record_error(encoder, write_switch(&encoder->writer, event, prev_koid, next_koid));
}

static inline void put_wakeup(struct encoder *encoder, const struct event *event,
			      struct thread_slot *thread)
{
	struct thread_slot *waker = sched_state_thread(&encoder->state, event->wakeup.waker);
	uint32_t koid = mention(encoder, thread, event->wakeup.tid, event->time);
	uint32_t waker_koid = mention(encoder, waker, event->wakeup.waker, event->time);

	if (is_open(encoder))
		record_error(encoder, write_wakeup(&encoder->writer, event, koid, waker_koid));
}

static void put_migration(struct encoder *encoder, const struct event *event)
{
	struct thread_slot *thread = sched_state_thread(&encoder->state, event->migration.tid);
	uint32_t koid = mention(encoder, thread, event->migration.tid, event->time);
	uint32_t process_koid = thread ? process_koid_for(encoder, thread->info) : koid;

	if (is_open(encoder))
		record_error(encoder, write_migration(&encoder->writer, event, koid, process_koid));
}

static void put_app(struct encoder *encoder, const struct event *event, enum edge edge)
{
	struct thread_slot *thread = sched_state_thread(&encoder->state, event->app.tid);
	uint32_t koid = mention(encoder, thread, event->app.tid, event->time);
	uint32_t process_koid = thread ? process_koid_for(encoder, thread->info) : koid;

	if (is_open(encoder))
		record_error(encoder, write_app(&encoder->writer, event, koid, process_koid, edge));
}

static int put_for_viewers(void *userdata, const struct event *events, size_t count)
{
	for (size_t i = 0; i < count && is_open(userdata); i++)
		put_app(userdata, &events[i], EDGE_FOR_VIEWERS);
	return 0;
}

/* Writes the event and leaves the state as it is. */
static void put(struct encoder *encoder, const struct event *event)
{
	const struct sched_state *state = &encoder->state;

	if (!is_open(encoder))
		return;

	switch (event->kind) {
	case EVENT_SWITCH:
		put_switch(encoder, event, sched_state_thread(state, event->change.prev),
			   sched_state_thread(state, event->change.next));
		break;
	case EVENT_WAKEUP:
		put_wakeup(encoder, event, sched_state_thread(state, event->wakeup.tid));
		break;
	case EVENT_MIGRATION:
		put_migration(encoder, event);
		break;
	case EVENT_INTERRUPT:
		record_error(encoder, write_interrupt(&encoder->writer, event));
		break;
	case EVENT_APP:
		put_app(encoder, event, event->synthetic ? EDGE_SYNTHETIC : EDGE_NONE);
		break;
	case EVENT_THROTTLE:
		record_error(encoder, write_throttle(&encoder->writer, event));
		break;
	case EVENT_GAP:
	case EVENT_GAP_END:
	case EVENT_LOSS:
		record_error(encoder, write_marker(&encoder->writer, event));
		break;
	case EVENT_CLOCK:
	case EVENT_TOPOLOGY:
	case EVENT_FILE_BEGIN:
	case EVENT_FILE_END:
		record_error(encoder, write_document(&encoder->writer, event));
		break;
	default:
		break;
	}
}

static int put_replayed(void *userdata, const struct event *events, size_t count)
{
	for (size_t i = 0; i < count; i++)
		put(userdata, &events[i]);
	return 0;
}

/* In Perfetto, a slice whose switch-out never comes stays open for ever. */
static void end_slice(struct encoder *encoder, uint16_t cpu, uint64_t time)
{
	struct event vacate;

	if (encoder->state.cpus[cpu].current == 0)
		return;
	vacate = sched_state_vacate(&encoder->state, cpu, time);
	put(encoder, &vacate);
}

static void end_interrupts(struct encoder *encoder, uint16_t cpu, uint64_t time)
{
	struct event ends[2];

	put_replayed(encoder, ends, sched_state_end_interrupts(&encoder->state, cpu, time, ends));
}

static void end_gap(struct encoder *encoder, const struct cpu_slot *slot, uint16_t cpu,
		    uint64_t time)
{
	if (slot->in_gap)
		put(encoder, &(struct event){.time = time,
					     .kind = EVENT_GAP_END,
					     .cpu = cpu,
					     .reason = slot->gap_reason});
}

static void end_slices_and_gaps(struct encoder *encoder, uint64_t time)
{
	sched_state_span_edges(&encoder->state, APP_END, time, put_for_viewers, encoder);
	for (uint16_t cpu = 0; cpu < MAX_CPUS; cpu++)
		end_interrupts(encoder, cpu, time);
	for (uint16_t cpu = 0; cpu < MAX_CPUS; cpu++) {
		end_slice(encoder, cpu, time);
		end_gap(encoder, &encoder->state.cpus[cpu], cpu, time);
	}
	end_gap(encoder, &encoder->state.all_cpus, ALL_CPUS, time);
}

/* A change is written at once, since an earlier file may know the thread. Others wait for a
 * mention. */
static void take_description(struct encoder *encoder, const struct event *event)
{
	uint32_t tid = event->thread->id.tid;
	struct thread_slot *thread = sched_state_thread(&encoder->state, tid);
	bool changes = thread && thread_info_continues(thread->info, event->thread) &&
		       (thread->tag || !thread_info_equal(thread->info, event->thread));

	record_error(encoder, sched_state_apply(&encoder->state, event));
	if (changes)
		mention(encoder, sched_state_thread(&encoder->state, tid), tid, event->time);
}

/* Which happens when the irq category is turned on in the middle of one. */
static bool ends_unknown_interrupt(const struct encoder *encoder, const struct event *event)
{
	const struct cpu_slot *cpu = &encoder->state.cpus[event->cpu];

	return !event->interrupt.begins &&
	       (event->interrupt.soft ? cpu->soft_interrupt : cpu->hard_interrupt) == NO_INTERRUPT;
}

static void take_other(struct encoder *encoder, const struct event *event)
{
	if (event->kind == EVENT_FILE_BEGIN || event->kind == EVENT_FILE_END ||
	    (event->kind == EVENT_INTERRUPT && ends_unknown_interrupt(encoder, event)))
		return;
	if (event->kind == EVENT_GAP && event->cpu == ALL_CPUS) {
		end_slices_and_gaps(encoder, event->time);
	} else if (event->kind == EVENT_GAP) {
		end_interrupts(encoder, event->cpu, event->time);
		end_slice(encoder, event->cpu, event->time);
	}
	put(encoder, event);
	record_error(encoder, sched_state_apply(&encoder->state, event));
}

int encoder_write(void *userdata, const struct event *events, size_t count)
{
	struct encoder *encoder = userdata;
	struct sched_state *state = &encoder->state;

	for (const struct event *event = events; count-- > 0; event++) {
		/* A wakeup has its two tids in the same place. */
		if (count >= THREAD_PREFETCH_DISTANCE)
			sched_state_prefetch(state, event[THREAD_PREFETCH_DISTANCE].change.prev,
					     event[THREAD_PREFETCH_DISTANCE].change.next);

		if (event->kind == EVENT_SWITCH) {
			struct thread_slot *prev = sched_state_thread(state, event->change.prev);
			struct thread_slot *next = sched_state_thread(state, event->change.next);

			put_switch(encoder, event, prev, next);
			sched_state_switch(state, event, prev, next);
		} else if (event->kind == EVENT_WAKEUP) {
			struct thread_slot *thread = sched_state_thread(state, event->wakeup.tid);

			put_wakeup(encoder, event, thread);
			if (thread)
				sched_state_place(state, thread, ACTIVITY_WAITING, event->cpu,
						  event->wakeup.priority);
		} else if (event->kind == EVENT_THREAD) {
			take_description(encoder, event);
		} else {
			take_other(encoder, event);
		}
	}
	return take_error(encoder);
}

int encoder_new(struct encoder **ret)
{
	struct encoder *encoder = calloc(1, sizeof(*encoder));

	if (!encoder)
		return -ENOMEM;
	encoder->owners = ID_TABLE(struct tid_owner);
	sched_state_init(&encoder->state);
	*ret = encoder;
	return 0;
}

void encoder_free(struct encoder *encoder)
{
	if (!encoder)
		return;
	encoder_abandon(encoder);
	encoder_reset(encoder);
	free(encoder);
}

int encoder_open(struct encoder *encoder, uint64_t time, json_object *header, write_fn write,
		 void *userdata)
{
	struct thread_slot *thread;

	if (is_open(encoder))
		return -EBUSY;
	ID_TABLE_FOREACH(thread, &encoder->state.threads)
		thread->tag = 0;
	record_error(encoder, record_writer_open(&encoder->writer, write, userdata));
	put(encoder, &(struct event){.time = time, .kind = EVENT_FILE_BEGIN, .header = header});
	sched_state_replay(&encoder->state, time, false, put_replayed, encoder);
	return take_error(encoder);
}

int encoder_flush(struct encoder *encoder)
{
	if (is_open(encoder))
		record_error(encoder, fxt_writer_flush(encoder->writer.fxt));
	return take_error(encoder);
}

int encoder_close(struct encoder *encoder, uint64_t time, bool complete)
{
	int r;

	if (!is_open(encoder))
		return -EBADF;
	end_slices_and_gaps(encoder, time);
	put(encoder, &(struct event){.time = time, .kind = EVENT_FILE_END, .complete = complete});
	r = encoder_flush(encoder);
	encoder_abandon(encoder);
	return r;
}

void encoder_abandon(struct encoder *encoder)
{
	record_writer_close(&encoder->writer);
	id_table_clear(&encoder->owners);
}

void encoder_reset(struct encoder *encoder)
{
	sched_state_reset(&encoder->state);
}

uint64_t encoder_size(const struct encoder *encoder)
{
	return is_open(encoder) ? fxt_writer_size(encoder->writer.fxt) : 0;
}
