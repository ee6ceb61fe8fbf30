/* SPDX-License-Identifier: MIT */

#include "stream/handoff.h"

#include <pthread.h>

#include "model/batch.h"

#define N_SLOTS 4
/* Enough that waking the other thread costs little, and few enough to stay in a shared cache. */
#define SLOT_EVENTS 8192

struct handoff {
	event_sink_fn sink;
	void *userdata;
	pthread_t thread;
	struct event_batch slots[N_SLOTS];

	pthread_mutex_t lock;
	pthread_cond_t changed;
	uint64_t n_filled, n_emptied;
	bool finished;
	int result;
};

static void *run(void *userdata)
{
	struct handoff *handoff = userdata;
	int r = 0;

	pthread_mutex_lock(&handoff->lock);
	while (handoff->n_emptied < handoff->n_filled || !handoff->finished) {
		struct event_batch *slot = &handoff->slots[handoff->n_emptied % N_SLOTS];

		if (handoff->n_emptied == handoff->n_filled) {
			pthread_cond_wait(&handoff->changed, &handoff->lock);
			continue;
		}
		pthread_mutex_unlock(&handoff->lock);
		r = r ?: handoff->sink(handoff->userdata, slot->events, slot->count);
		pthread_mutex_lock(&handoff->lock);
		handoff->result = r;
		handoff->n_emptied++;
		pthread_cond_signal(&handoff->changed);
	}
	pthread_mutex_unlock(&handoff->lock);
	return NULL;
}

/* Hands over the slot that is being filled, and waits until the sink has at most this many left. */
static int submit(struct handoff *handoff, uint64_t may_be_left)
{
	int r;

	pthread_mutex_lock(&handoff->lock);
	handoff->n_filled++;
	pthread_cond_signal(&handoff->changed);
	while (handoff->n_filled - handoff->n_emptied > may_be_left)
		pthread_cond_wait(&handoff->changed, &handoff->lock);
	r = handoff->result;
	pthread_mutex_unlock(&handoff->lock);
	/* On this thread, which has less to do than the sink's. */
	for (uint64_t i = 0; i < N_SLOTS - may_be_left; i++)
		event_batch_clear(&handoff->slots[(handoff->n_filled + i) % N_SLOTS]);
	return r;
}

int handoff_write(void *userdata, const struct event *events, size_t count)
{
	struct handoff *handoff = userdata;
	struct event_batch *slot = &handoff->slots[handoff->n_filled % N_SLOTS];
	bool has_header = false;
	int r = event_batch_append(slot, events, count);

	if (r < 0)
		return r;
	for (size_t i = 0; i < count; i++)
		has_header |= events[i].kind == EVENT_FILE_BEGIN;
	/* json-c's reference counts are not atomic, so wait while the sink has a header. */
	if (has_header)
		return submit(handoff, 0);
	return slot->count >= SLOT_EVENTS ? submit(handoff, N_SLOTS - 1) : 0;
}

static void handoff_free(struct handoff *handoff)
{
	for (size_t i = 0; i < N_SLOTS; i++)
		event_batch_done(&handoff->slots[i]);
	pthread_cond_destroy(&handoff->changed);
	pthread_mutex_destroy(&handoff->lock);
	free(handoff);
}

int handoff_new(event_sink_fn sink, void *userdata, struct handoff **ret)
{
	struct handoff *handoff = calloc(1, sizeof(*handoff));
	int r;

	if (!handoff)
		return -ENOMEM;
	handoff->sink = sink;
	handoff->userdata = userdata;
	pthread_mutex_init(&handoff->lock, NULL);
	pthread_cond_init(&handoff->changed, NULL);
	r = pthread_create(&handoff->thread, NULL, run, handoff);
	if (r != 0) {
		handoff_free(handoff);
		return -r;
	}
	*ret = handoff;
	return 0;
}

int handoff_finish(struct handoff *handoff)
{
	int r = submit(handoff, 0);

	pthread_mutex_lock(&handoff->lock);
	handoff->finished = true;
	pthread_cond_signal(&handoff->changed);
	pthread_mutex_unlock(&handoff->lock);
	pthread_join(handoff->thread, NULL);
	handoff_free(handoff);
	return r;
}
