/* SPDX-License-Identifier: MIT */

#include "model/batch.h"

#include <string.h>

int event_batch_grow(struct event_batch *batch)
{
	size_t capacity = batch->capacity ? batch->capacity * 2 : 256;
	struct event *events = reallocarray(batch->events, capacity, sizeof(*events));

	if (!events)
		return -ENOMEM;
	batch->events = events;
	batch->capacity = capacity;
	return 0;
}

void event_batch_clear(struct event_batch *batch)
{
	events_unref(batch->events, batch->count);
	batch->count = 0;
}

void event_batch_done(struct event_batch *batch)
{
	event_batch_clear(batch);
	free(batch->events);
	*batch = (struct event_batch){};
}

int event_batch_pass(struct event_batch *batch, event_sink_fn sink, void *userdata)
{
	int r = sink(userdata, batch->events, batch->count);

	event_batch_clear(batch);
	return r;
}

int event_batch_append(void *userdata, const struct event *events, size_t count)
{
	struct event_batch *batch = userdata;

	if (count == 0)
		return 0;
	while (batch->capacity - batch->count < count)
		if (event_batch_grow(batch) < 0)
			return -ENOMEM;
	memcpy(batch->events + batch->count, events, count * sizeof(*events));
	events_ref(events, count);
	batch->count += count;
	return 0;
}
