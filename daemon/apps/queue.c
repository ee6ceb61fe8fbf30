/* SPDX-License-Identifier: MIT */

/* What programs have written, until the scheduler's events have got as far. */

#include "daemon/apps/program.h"

#define MIN_CAPACITY 256
/* A queue that has grown beyond this gives its memory back when it empties. */
#define KEPT_CAPACITY 16384

static bool make_room(struct queue *queue)
{
	size_t count = queue->end - queue->start, capacity = MAX(2 * count, MIN_CAPACITY);

	if (queue->start > 0)
		memmove(queue->entries, queue->entries + queue->start,
			count * sizeof(struct entry));
	queue->start = 0;
	queue->end = count;
	if (capacity > queue->capacity) {
		struct entry *entries = reallocarray(queue->entries, capacity, sizeof(*entries));

		if (!entries)
			return false;
		queue->entries = entries;
		queue->capacity = capacity;
	}
	return true;
}

static bool append(struct program *program, struct entry entry)
{
	struct queue *queue = &program->apps->queue;

	if (queue->end == queue->capacity && !make_room(queue))
		return false;
	entry.serial = queue->n_added++;
	entry.program = program;
	program->references++;
	queue->sorted = queue->start == queue->end ||
			(queue->sorted && queue->entries[queue->end - 1].time <= entry.time);
	queue->entries[queue->end++] = entry;
	return true;
}

bool queue_add(struct program *program, struct entry entry)
{
	quota_charge(program->quota, sizeof(entry));
	if (quota_hold(program->quota, sizeof(entry))) {
		if (append(program, entry))
			return true;
		program->quota->memory -= sizeof(entry);
	}
	app_data_unref(entry.data);
	return false;
}

/* These say what did not fit, so they are never refused. There are only a few for each drain. */
void queue_cut(struct program *program, enum entry_kind kind, uint8_t category, uint64_t time)
{
	bool matters = kind == ENTRY_LOSS ? program->lost > 0 || program->references > 1
					  : program->has_spans;

	if (matters && feed_is_attached(program->apps->feed) &&
	    append(program, (struct entry){time, .kind = kind, .category = category})) {
		program->quota->memory += sizeof(struct entry);
		program->has_spans &= kind != ENTRY_CUT_PROGRAM;
	}
}

struct app_data *program_own(struct program *program, struct app_data *data)
{
	if (!data)
		return NULL;
	quota_charge(program->quota, data->size);
	if (!quota_hold(program->quota, data->size)) {
		app_data_unref(data);
		return NULL;
	}
	data->meter = &program->quota->memory;
	data->source = program->serial;
	return data;
}

static int compare_entries(const void *a, const void *b)
{
	const struct entry *first = a, *second = b;

	if (first->time != second->time)
		return first->time < second->time ? -1 : 1;
	return first->serial < second->serial ? -1 : 1;
}

uint64_t queue_next_time(struct queue *queue)
{
	if (queue->start == queue->end)
		return UINT64_MAX;
	if (!queue->sorted)
		qsort(queue->entries + queue->start, queue->end - queue->start,
		      sizeof(struct entry), compare_entries);
	queue->sorted = true;
	return queue->entries[queue->start].time;
}

struct entry queue_take(struct queue *queue)
{
	struct entry entry = queue->entries[queue->start++];

	if (queue->start == queue->end && queue->capacity > KEPT_CAPACITY) {
		free(queue->entries);
		*queue = (struct queue){};
	}
	return entry;
}

void entry_done(struct entry *entry)
{
	app_data_unref(entry->data);
	entry->program->quota->memory -= sizeof(*entry);
	program_unref(entry->program);
}

void queue_clear(struct queue *queue)
{
	while (queue->start < queue->end)
		entry_done(&queue->entries[queue->start++]);
	free(queue->entries);
	*queue = (struct queue){};
}
