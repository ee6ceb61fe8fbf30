/* SPDX-License-Identifier: MIT */

#include "daemon/capture/note-queue.h"

#include <errno.h>
#include <string.h>

#include "base/macros.h"

#define MIN_CAPACITY ((size_t)16 * 1024)

/* Each note is followed by its padded size, so that the queue can be walked backwards. */
static size_t entry_size(const struct note *note)
{
	return roundup(note->size, sizeof(size_t)) + sizeof(size_t);
}

static size_t *size_before(const struct note_queue *queue, size_t offset)
{
	return (size_t *)(queue->bytes + offset) - 1;
}

static struct note *note_at(const struct note_queue *queue, size_t offset)
{
	return (struct note *)(queue->bytes + offset);
}

static int resize(struct note_queue *queue, size_t capacity)
{
	char *bytes = realloc(queue->bytes, capacity);

	if (!bytes)
		return -ENOMEM;
	queue->bytes = bytes;
	queue->capacity = capacity;
	return 0;
}

int note_queue_add(struct note_queue *queue, const struct note *note)
{
	size_t size = entry_size(note), at = queue->end;

	if (queue->end + size > queue->capacity &&
	    resize(queue, MAX(2 * (queue->end + size), MIN_CAPACITY)) < 0)
		return -ENOMEM;

	/* They arrive almost in order. */
	while (at > queue->start && note_at(queue, at - *size_before(queue, at))->time > note->time)
		at -= *size_before(queue, at);
	memmove(queue->bytes + at + size, queue->bytes + at, queue->end - at);
	memcpy(queue->bytes + at, note, note->size);
	*size_before(queue, at + size) = size;
	queue->end += size;
	return 0;
}

const struct note *note_queue_take(struct note_queue *queue, uint64_t before)
{
	const struct note *note = queue->start < queue->end ? note_at(queue, queue->start) : NULL;

	if (!note || note->time >= before)
		return NULL;
	queue->start += entry_size(note);
	return note;
}

void note_queue_compact(struct note_queue *queue)
{
	size_t peak = queue->end;

	if (queue->start > 0)
		memmove(queue->bytes, queue->bytes + queue->start, queue->end - queue->start);
	queue->end -= queue->start;
	queue->start = 0;
	if (queue->capacity > MIN_CAPACITY && peak < queue->capacity / 8)
		resize(queue, MAX(2 * peak, MIN_CAPACITY));
}

void note_queue_clear(struct note_queue *queue)
{
	free(queue->bytes);
	*queue = (struct note_queue){};
}
