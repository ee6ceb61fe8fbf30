/* SPDX-License-Identifier: MIT */
#pragma once

/* A growing list of events that holds a reference to whatever they point to. */

#include <errno.h>

#include "model/event.h"

struct event_batch {
	struct event *events;
	size_t count, capacity;
};

int event_batch_grow(struct event_batch *batch);
/* Empties the batch and keeps its memory. */
void event_batch_clear(struct event_batch *batch);
void event_batch_done(struct event_batch *batch);

static inline void event_batch_done_at_exit(struct event_batch *batch)
{
	event_batch_done(batch);
}

/* Returns a place for one more event, which must point to nothing. NULL if out of memory. */
static inline struct event *event_batch_extend(struct event_batch *batch)
{
	if (unlikely(batch->count == batch->capacity) && event_batch_grow(batch) < 0)
		return NULL;
	return &batch->events[batch->count++];
}

static inline int event_batch_add(struct event_batch *batch, const struct event *event)
{
	struct event *place = event_batch_extend(batch);

	if (!place)
		return -ENOMEM;
	*place = *event;
	if (event_kinds[event->kind].reference != REFERS_TO_NOTHING)
		events_ref(place, 1);
	return 0;
}

/* Gives the sink what there is, even if that is nothing, and empties the batch. */
int event_batch_pass(struct event_batch *batch, event_sink_fn sink, void *userdata);
/* An event_sink_fn whose userdata is the batch. */
int event_batch_append(void *userdata, const struct event *events, size_t count);
