/* SPDX-License-Identifier: MIT */

/*
 * Reading a program's rings. They are copied with pread() and never mapped, so that what has been
 * checked cannot change, and no page that the program has left empty is charged to the daemon.
 */

#include <errno.h>

#include "base/clock.h"
#include "base/units.h"
#include "channel/record.h"
#include "codec/fxt/vocabulary.h"
#include "daemon/apps/program.h"

#define COPY_SIZE (64 * KIB)
#define RING_WORK 16 /* for looking at one */
#define COPY_WORK KIB

struct reading {
	struct program *program;
	uint64_t time, now; /* its events lie between these */
};

static uint32_t events_between(uint64_t tail, uint64_t head)
{
	return (head >> 32) - (tail >> 32);
}

static uint32_t count_rings(const struct program *program)
{
	uint32_t count = __atomic_load_n(&program->channel->n_rings, __ATOMIC_ACQUIRE);

	return MIN(count, MAX_RINGS);
}

static uint64_t take_dropped(struct program *program)
{
	uint64_t *shared = &program->channel->dropped,
		 dropped = __atomic_load_n(shared, __ATOMIC_RELAXED);

	if (dropped > 0)
		dropped = __atomic_exchange_n(shared, 0, __ATOMIC_RELAXED);
	dropped = MIN(dropped, UINT32_MAX);
	for (unsigned i = 0; i < program->n_categories; i++) {
		uint32_t *early = &program->channel->dropped_early[i];

		if (__atomic_load_n(early, __ATOMIC_RELAXED) > 0)
			dropped += (uint64_t)__atomic_exchange_n(early, 0, __ATOMIC_RELAXED) *
				   program->categories[i].wanted;
	}
	return dropped;
}

uint64_t program_skip(struct program *program)
{
	uint64_t skipped = take_dropped(program);

	for (uint32_t i = count_rings(program); i-- > 0;) {
		struct ring_control *ring = &program->channel->rings[i];
		uint64_t head = __atomic_load_n(&ring->head, __ATOMIC_RELAXED);

		skipped += events_between(__atomic_exchange_n(&ring->tail, head, __ATOMIC_RELEASE),
					  head);
	}
	return skipped;
}

/* Readers would take it for one that we had added. */
static void drop_reserved_arguments(struct app_record *record)
{
	const struct fxt_string reserved = fxt_text(vocabulary[WORD_EDGE]);
	size_t kept = 0;

	for (size_t i = 0; i < record->n_arguments; i++)
		if (!same_text(&record->arguments[i].name, &reserved))
			record->arguments[kept++] = record->arguments[i];
	record->n_arguments = kept;
}

/* Returns whether it was taken, if only to be left out. */
static bool take_record(struct reading *reading, struct app_record *record)
{
	struct program *program = reading->program;
	const struct program_category *category = &program->categories[record->category];
	uint64_t time = record->time - program->clock_offset;
	struct entry entry = {
		.tid = record->tid, .event_kind = record->kind, .category = record->category};

	entry.time = reading->time = CLAMP(time, reading->time, reading->now);
	if (record->category >= program->n_categories)
		program_learn_categories(program);
	if (record->kind == KIND_DROP || (record->kind == KIND_EARLY_DROP && category->wanted)) {
		entry.kind = ENTRY_CUT_THREAD;
		return queue_add(program, entry);
	}
	if (!category->wanted || time < program->apps->wanted_since ||
	    record->kind == KIND_THREAD_NAME)
		return true;

	drop_reserved_arguments(record);
	if (record->kind != FXT_EVENT_END || record->n_arguments > 0) {
		entry.data = program_own(
			program, app_data_new(fxt_text(category->name), record->name, record->id,
					      record->arguments, record->n_arguments));
		if (!entry.data)
			return false;
	}
	program->has_spans |= record->kind == FXT_EVENT_BEGIN;
	return queue_add(program, entry);
}

static int copy(const struct program *program, uint32_t index, uint32_t position, size_t size)
{
	uint64_t start = ring_offset(program->ring_size, index);
	uint32_t offset = position & (program->ring_size - 1);
	size_t first = MIN(size, program->ring_size - offset), second = size - first;
	char *out = (char *)program->apps->words;

	quota_charge(program->quota, COPY_WORK + size);
	if (pread(program->memory_fd, out, first, (off_t)(start + offset)) != (ssize_t)first ||
	    (second > 0 &&
	     pread(program->memory_fd, out + first, second, (off_t)start) != (ssize_t)second))
		return -EBADMSG;
	return 0;
}

/* Subtracts the events that it takes from *left. ERROR_OVER_ALLOWANCE if it has to stop short. */
static int read_records(struct reading *reading, uint32_t index, uint32_t tail, uint32_t head,
			uint32_t *left)
{
	struct program *program = reading->program;
	const uint64_t *words = program->apps->words;
	struct app_record record;

	while (tail != head) {
		size_t size = MIN(head - tail, COPY_SIZE), count = size / sizeof(*words), done = 0;
		/* Unless it reaches the head, the copy may end within a record. */
		size_t end = size == head - tail ? count : count - MAX_RECORD_SIZE / sizeof(*words);
		int r = quota_may_work(program->quota) ? copy(program, index, tail, size)
						       : ERROR_OVER_ALLOWANCE;

		for (; r >= 0 && done < end; done += r) {
			r = app_record_parse(words + done, count - done, &record);
			if (r >= 0 && !take_record(reading, &record))
				return ERROR_OVER_ALLOWANCE;
			*left -= r >= 0 && kind_is_event(record.kind) && *left > 0;
		}
		if (r < 0)
			return r;
		tail += done * sizeof(*words);
	}
	return 0;
}

static int read_ring(struct program *program, uint32_t index)
{
	struct ring_control *ring = &program->channel->rings[index];
	uint64_t head = __atomic_load_n(&ring->head, __ATOMIC_ACQUIRE);
	uint64_t tail = __atomic_load_n(&ring->tail, __ATOMIC_RELAXED);
	uint32_t size = head - tail, left = events_between(tail, head);
	struct reading reading = {program};
	int r;

	if (size == 0)
		return 0;
	if (size > program->ring_size || (head | tail) % sizeof(uint64_t) != 0)
		return -EBADMSG;
	reading.now = boot_time();
	r = read_records(&reading, index, tail, head, &left);
	__atomic_store_n(&ring->tail, head, __ATOMIC_RELEASE);
	program->lost += r < 0 ? left : 0;
	if (r != ERROR_OVER_ALLOWANCE)
		return r;
	/* Which of its threads the rest was from is not known. */
	queue_cut(program, ENTRY_CUT_PROGRAM, 0, reading.now);
	program_log_fault(program,
			  "writes more than AppRate= or AppMemory= allows, and loses events");
	return 0;
}

int program_collect(struct program *program, uint64_t loss_time)
{
	struct apps *apps = program->apps;
	uint32_t n_rings = count_rings(program);
	int r = 0;

	program_learn_categories(program);
	if (program->n_wanted == 0)
		return 0;
	if (!apps->words && !(apps->words = malloc(COPY_SIZE)))
		return 0;
	quota_charge(program->quota, (uint64_t)n_rings * RING_WORK);
	for (uint32_t i = 0; i < n_rings && r >= 0; i++)
		r = read_ring(program, i);
	program->lost += take_dropped(program);
	if (r < 0)
		program_log_fault(program, "has written a malformed event, and was cut off");
	queue_cut(program, ENTRY_LOSS, 0, loss_time);
	return r;
}
