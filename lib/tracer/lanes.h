/* SPDX-License-Identifier: MIT */
#pragma once

/*
 * The memory of a program's own trace. Each thread appends to a chain of chunks that is its alone,
 * and one reader at a time follows them all. Neither waits for the other.
 */

#include <semaphore.h>
#include <stdatomic.h>

#include "channel/channel.h"
#include "tracer/draft.h"

#define CHUNK_SIZE ((size_t)64 * 1024)

struct chunk {
	_Atomic(struct chunk *) next;
	_Atomic size_t length;
	uint64_t serial;
	uint64_t words[];
};

#define CHUNK_LENGTH ((CHUNK_SIZE - sizeof(struct chunk)) / WORD_SIZE)
/* Each keeps this for saying that the next could not be had. */
#define DROP_LENGTH 2

struct lane {
	_Alignas(64) _Atomic(struct chunk *) first;
	size_t consumed;    /* the reader's place in the first */
	struct chunk *last; /* these three are the writer's */
	uint32_t named_tid;
	bool dropping;
};

struct lanes {
	_Atomic ssize_t room;
	_Atomic uint64_t dropped, n_chunks;
	sem_t grown; /* posted for each new chunk */
	struct lane list[MAX_RINGS];
};

typedef int (*lane_fn)(void *userdata, size_t lane, const uint64_t *words, size_t count);

/* NULL if out of memory. */
struct lanes *lanes_new(size_t size);
void lanes_free(struct lanes *lanes);

/* Takes that much of the room, if it is there. */
bool lanes_reserve(struct lanes *lanes, size_t size);
void lanes_release(struct lanes *lanes, size_t size);

/* Gives whole records, lane by lane, up to about the present. With consume, only once. */
int lanes_read(struct lanes *lanes, bool consume, lane_fn take, void *userdata);

/* Both return whether there was room. The first is for a lane whose last chunk is full. */
bool lanes_extend_and_append(struct lanes *lanes, struct lane *lane, const struct draft *draft);

static ALWAYS_INLINE bool lanes_append(struct lanes *lanes, size_t index, struct draft draft)
{
	struct chunk *chunk = lanes->list[index].last;
	size_t length =
		chunk ? atomic_load_explicit(&chunk->length, memory_order_relaxed) : CHUNK_LENGTH;

	if (RARELY(length + MAX_RECORD_LENGTH + DROP_LENGTH > CHUNK_LENGTH)) {
		const struct draft copy = draft; /* so that only this case needs it in memory */

		return lanes_extend_and_append(lanes, &lanes->list[index], &copy);
	}
	atomic_store_explicit(&chunk->length, length + put_record(chunk->words + length, &draft),
			      memory_order_release);
	return true;
}
