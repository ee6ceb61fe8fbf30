/* SPDX-License-Identifier: MIT */

#include "tracer/lanes.h"

#include <limits.h>
#include <stdlib.h>

struct lanes *lanes_new(size_t size)
{
	struct lanes *lanes = aligned_alloc(_Alignof(struct lanes), sizeof(*lanes));

	if (!lanes)
		return NULL;
	memset(lanes, 0, sizeof(*lanes));
	lanes->room = size < SSIZE_MAX ? (ssize_t)size : SSIZE_MAX;
	sem_init(&lanes->grown, 0, 0);
	return lanes;
}

void lanes_free(struct lanes *lanes)
{
	for (size_t i = 0; i < MAX_RINGS; i++)
		for (struct chunk *chunk = lanes->list[i].first, *next; chunk; chunk = next) {
			next = chunk->next;
			free(chunk);
		}
	sem_destroy(&lanes->grown);
	free(lanes);
}

void lanes_release(struct lanes *lanes, size_t size)
{
	lanes->room += (ssize_t)size;
}

bool lanes_reserve(struct lanes *lanes, size_t size)
{
	ssize_t room = atomic_load_explicit(&lanes->room, memory_order_relaxed);

	while ((size_t)room >= size)
		if (atomic_compare_exchange_weak(&lanes->room, &room, room - (ssize_t)size))
			return true;
	return false;
}

static bool extend(struct lanes *lanes, struct lane *lane)
{
	/* A stream never lets go of a lane's last chunk, so counting those could use all room. */
	size_t cost = lane->last ? CHUNK_SIZE : 0;
	struct chunk *chunk;
	int saved = errno;

	if (!lanes_reserve(lanes, cost))
		return false;
	chunk = malloc(CHUNK_SIZE);
	if (chunk) {
		*chunk = (struct chunk){.serial = lanes->n_chunks++};
		*(lane->last ? &lane->last->next : &lane->first) = chunk;
		lane->last = chunk;
		sem_post(&lanes->grown);
	} else {
		lanes_release(lanes, cost);
	}
	errno = saved;
	return chunk;
}

bool lanes_extend_and_append(struct lanes *lanes, struct lane *lane, const struct draft *draft)
{
	bool fits = extend(lanes, lane);
	struct chunk *chunk = lane->last;

	if (fits)
		chunk->length = put_record(chunk->words, draft);
	else if (chunk && !lane->dropping)
		chunk->length += put_drop(chunk->words + chunk->length, KIND_DROP, draft);
	lane->dropping = !fits;
	return fits;
}

int lanes_read(struct lanes *lanes, bool consume, lane_fn take, void *userdata)
{
	/* Or a thread that writes faster than this reads would keep it going for ever. */
	uint64_t n_chunks = lanes->n_chunks;
	int r = 0;

	for (size_t i = 0; i < MAX_RINGS; i++) {
		struct lane *lane = &lanes->list[i];

		for (struct chunk *chunk = lane->first, *next; chunk && chunk->serial < n_chunks;
		     chunk = next) {
			size_t length;

			/* In this order: once there is a next, the length is final. */
			next = chunk->next;
			length = chunk->length;
			r = r
				    ?: take(userdata, i, chunk->words + lane->consumed,
					    length - lane->consumed);
			if (!consume)
				continue;
			lane->consumed = next ? 0 : length;
			if (next) {
				lane->first = next;
				free(chunk);
				lanes_release(lanes, CHUNK_SIZE);
			}
		}
	}
	return r;
}
