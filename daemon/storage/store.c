/* SPDX-License-Identifier: MIT */

#include "daemon/storage/store.h"

#include <errno.h>
#include <pthread.h>
#include <string.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/units.h"
#include "events/encoder.h"
#include "events/header.h"

/* The limits are checked after this many events. */
#define SLICE_EVENTS 32
/* Kept free for one more slice and for the records that close a file. */
#define MAX_SIZE_MARGIN (64 * KIB)
/* So that deleting the oldest file never takes most of the history. */
#define MIN_FILES_IN_BUDGET 4
#define RETRY_INTERVAL (2 * NS_PER_SEC)
/* A longer silence, such as a suspend, goes into one file instead of many empty ones. */
#define MAX_CATCH_UP (5 * NS_PER_SEC)

struct store {
	struct store_options options;
	struct shelf *shelf;
	struct encoder *encoder;
	struct compressor *compressor; /* while a file is open */
	bool started;
	uint64_t deadline; /* of the open file, or of the next try */
	uint64_t size_limit;
	struct stored_name finished_file;

	/* Since the last flush: these events are lost if writing fails. */
	uint64_t flush_time, flushed_size;
	struct event_counts unflushed;

	struct store_status status;
	pthread_mutex_t lock;
	struct store_status published;
};

void store_explain(const char *directory, int error, char *text, size_t size)
{
	if (error == -EBUSY)
		snprintf(text, size,
			 "Another tracerd is using %s. Stop it, or choose another --dir.",
			 directory);
	else
		snprintf(text, size, "Cannot write trace files in %s: %s.", directory,
			 strerror(-error));
}

static uint64_t unflushed_events(const struct store *store)
{
	return event_counts_recorded(&store->unflushed);
}

static int publish(struct store *store)
{
	struct store_status status = store->status;

	if (store->shelf)
		status.usage = shelf_usage(store->shelf);
	if (store->compressor)
		status.open_file = shelf_newest(store->shelf)->name;
	else
		status.lost += unflushed_events(store);

	pthread_mutex_lock(&store->lock);
	store->published = status;
	pthread_mutex_unlock(&store->lock);
	return status.error;
}

struct store_status store_status(struct store *store)
{
	struct store_status status;

	pthread_mutex_lock(&store->lock);
	status = store->published;
	pthread_mutex_unlock(&store->lock);
	return status;
}

/* On failure, lets go of the directory altogether, since it may have been replaced. */
static void check(struct store *store, uint64_t time, int result)
{
	char text[1024];

	if (likely(result >= 0))
		return;
	if (result != store->status.error) {
		store_explain(store->options.directory, result, text, sizeof(text));
		log_error(0, "%s", text);
	}
	store->status.error = result;
	store->deadline = time + RETRY_INTERVAL;
	encoder_abandon(store->encoder);
	compressor_free(TAKE(store->compressor));
	shelf_free(TAKE(store->shelf));
}

static void mark_flushed(struct store *store, uint64_t time)
{
	store->flush_time = time;
	store->flushed_size = encoder_size(store->encoder);
	store->unflushed = (struct event_counts){};
}

static int flush(struct store *store, uint64_t time)
{
	int r = encoder_flush(store->encoder) ?: compressor_flush(store->compressor);

	if (r >= 0)
		mark_flushed(store, time);
	return r;
}

/* Reports what a failure cost, in the first file that can be written after it. */
static int recover(struct store *store, uint64_t time)
{
	uint64_t lost = unflushed_events(store);
	const struct event loss = {.time = time,
				   .type = EVENT_LOSS,
				   .cpu = ALL_CPUS,
				   .reason = LOSS_STORAGE,
				   .loss = {lost + store->unflushed.lost, store->flush_time}};
	int r = loss.loss.lost > 0 ? encoder_write(store->encoder, &loss, 1) : 0;

	r = r ?: flush(store, time);
	if (r < 0)
		return r;
	if (store->status.error)
		log_info("Writing trace files again.");
	store->status.error = 0;
	store->status.lost += lost;
	return 0;
}

static int open_file(struct store *store, uint64_t time)
{
	const struct store_options *options = &store->options;
	uint64_t start = wall_time_at(time);
	CLEANUP(json_object_put) json_object *header = header_new(NULL, start);
	int r = header ? 0 : -ENOMEM;

	if (r >= 0 && !store->shelf)
		r = shelf_new(options->directory, options->max_disk, options->max_age,
			      &store->shelf);
	if (r < 0)
		return r;
	store->size_limit = MIN(options->rotate_size,
				shelf_usage(store->shelf).max_bytes / MIN_FILES_IN_BUDGET);
	store->deadline = time + options->rotate_every;
	shelf_expire(store->shelf);

	r = shelf_begin_file(store->shelf, start, options->compression);
	if (r >= 0)
		r = compressor_new(options->compression, shelf_write, store->shelf,
				   &store->compressor);
	if (r >= 0)
		r = encoder_open(store->encoder, time, header, compressor_write, store->compressor);
	r = r ?: recover(store, time);
	/* Or a large machine with a small limit would get files that hold nothing but their start.
	 */
	store->size_limit = MAX(store->size_limit, 2 * shelf_newest(store->shelf)->size);
	return r;
}

static int close_file(struct store *store, uint64_t time)
{
	int r;

	if (!store->compressor)
		return 0;
	r = encoder_close(store->encoder, time, true) ?: compressor_finish(store->compressor);
	r = r ?: shelf_finish_file(store->shelf);
	if (r < 0)
		return r;
	compressor_free(TAKE(store->compressor));
	mark_flushed(store, time);
	store->finished_file = shelf_newest(store->shelf)->name;
	log_debug("Finished %s.", store->finished_file.text);
	return 0;
}

static void rotate(struct store *store, uint64_t time)
{
	check(store, time, close_file(store, time) ?: open_file(store, time));
	publish(store);
}

/* Files end exactly at their deadline, however late the event that shows it has passed. */
static void rotate_until(struct store *store, uint64_t time)
{
	while (store->started && time >= store->deadline)
		rotate(store, time - store->deadline > MAX_CATCH_UP ? time : store->deadline);
}

/* Unflushed bytes count in full, and are compressed early only if they might not fit. */
static void rotate_if_full(struct store *store, uint64_t time)
{
	uint64_t margin = MIN(store->size_limit / 8, MAX_SIZE_MARGIN);
	uint64_t unflushed = encoder_size(store->encoder) - store->flushed_size;
	const uint64_t most_held_back = 256 * KIB; /* by the encoder and the compressor together */

	if (shelf_newest(store->shelf)->size + MIN(unflushed, most_held_back) + margin <
	    store->size_limit)
		return;
	check(store, time, flush(store, time));
	if (store->compressor && shelf_newest(store->shelf)->size + 2 * margin >= store->size_limit)
		rotate(store, time);
}

int store_write(void *userdata, const struct event *events, size_t count)
{
	struct store *store = userdata;

	while (count > 0) {
		size_t n = MIN(count, SLICE_EVENTS);

		rotate_until(store, events[0].time);
		while (store->started && events[n - 1].time >= store->deadline)
			n--;

		event_counts_add(&store->unflushed, events, n);
		check(store, events[n - 1].time, encoder_write(store->encoder, events, n));
		if (store->compressor)
			rotate_if_full(store, events[n - 1].time);
		events += n;
		count -= n;
	}
	return store->status.error;
}

int store_start(void *userdata, uint64_t time)
{
	struct store *store = userdata;

	store->started = true;
	if (unflushed_events(store) == 0)
		store->flush_time = time;
	return store_rotate(store, time);
}

int store_rotate(void *userdata, uint64_t time)
{
	struct store *store = userdata;

	store->finished_file = (struct stored_name){};
	rotate(store, time);
	store->status.rotated_file = store->finished_file;
	return publish(store);
}

int store_stop(void *userdata, uint64_t time)
{
	struct store *store = userdata;

	rotate_until(store, time);
	check(store, time, close_file(store, time));
	store->started = false;
	encoder_reset(store->encoder);
	return publish(store);
}

int store_tick(void *userdata, uint64_t time)
{
	struct store *store = userdata;

	rotate_until(store, time);
	if (store->compressor)
		check(store, time, shelf_check_file(store->shelf) ?: flush(store, time));
	if (store->shelf)
		shelf_expire(store->shelf);
	return publish(store);
}

int store_new(const struct store_options *options, struct store **ret)
{
	CLEANUP(free) struct store *store = calloc(1, sizeof(*store));
	int r;

	if (!store)
		return -ENOMEM;
	store->options = *options;
	r = encoder_new(&store->encoder);
	if (r < 0)
		return r;
	pthread_mutex_init(&store->lock, NULL);
	*ret = TAKE(store);
	return 0;
}

void store_free(struct store *store)
{
	if (!store)
		return;
	encoder_free(store->encoder);
	compressor_free(store->compressor);
	shelf_free(store->shelf);
	pthread_mutex_destroy(&store->lock);
	free(store);
}
