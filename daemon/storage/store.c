/* SPDX-License-Identifier: MIT */

#include "daemon/storage/store.h"

#include <errno.h>
#include <pthread.h>
#include <string.h>

#include "base/log.h"
#include "base/units.h"
#include "codec/codec.h"
#include "daemon/storage/pace.h"
#include "daemon/storage/repair.h"
#include "model/header.h"

/* The limits are checked after this many events. */
#define SLICE_EVENTS 32
/* Kept free for one more slice and for the records that close a file. */
#define MAX_SIZE_MARGIN (64 * KIB)
/* So that deleting the oldest file never takes most of the history. */
#define MIN_FILES_IN_BUDGET 4
#define RETRY_INTERVAL (2 * NS_PER_SEC)
/* A longer silence, such as a suspend, goes into one file instead of many empty ones. */
#define MAX_CATCH_UP (5 * NS_PER_SEC)

/* Events that would be lost if writing failed now. */
struct pending_events {
	uint64_t since;
	struct event_counts counts;
};

struct store {
	struct store_options options, proposed;
	struct trace_directory *directory;
	struct file_writer *writer;
	struct compressor *compressor; /* while a file is open */
	bool started, repaired, tried_repair, will_record;
	uint64_t last_sequence; /* which outlasts the directory, so that copies stay in order */
	uint64_t wall_offset, file_wall_offset;
	uint64_t file_start, deadline; /* of the open file; or the deadline is the next try */
	uint64_t size_limit, flushed_size;
	struct stored_name finished_file;
	struct pending_events unflushed, flushed; /* the second is in the open file */
	struct pace pace;

	struct store_status status;
	pthread_mutex_t lock;
	struct store_status published;
};

void store_explain(const char *directory, int error, char *text, size_t size)
{
	const char *advice = "";

	if (error == ERROR_DIRECTORY_IN_USE) {
		snprintf(text, size,
			 "Another tracerd is using %s. Stop it, or choose another --dir.",
			 directory);
		return;
	}
	if (error == -ENOSPC)
		advice = " The disk is full, or down to the reserve that --keep-free sets.";

	else if (error == -EROFS && getenv("INVOCATION_ID"))
		advice = " If it is writable for others, add it to the unit's ReadWritePaths=.";
	snprintf(text, size, "Cannot write trace files in %s: %s.%s", directory, error_text(error),
		 advice);
}

static uint64_t unflushed_events(const struct store *store)
{
	return event_counts_recorded(&store->unflushed.counts);
}

static int publish(struct store *store)
{
	struct store_status status;

	if (store->directory)
		store->status.usage = trace_directory_usage(store->directory);
	status = store->status;
	if (store->compressor)
		status.open_file = trace_directory_newest(store->directory)->name;
	else
		status.lost += unflushed_events(store);
	if (store->compressor && store->pace.time >= NS_PER_SEC / 2) {
		status.budget = pace_budget(&store->pace, status.usage.capacity);
		status.packed_budget =
			store->options.format == STORED_PACKED
				? status.budget
				: pace_budget_if_packed(&store->pace, status.usage.capacity);
	}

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

static void release_directory(struct store *store)
{
	trace_directory_free(TAKE(store->directory));
	store->repaired = store->tried_repair = false;
	store->status.usage = (struct disk_usage){};
}

static void abandon_file_on_error(struct store *store, uint64_t time, int result)
{
	char text[PATH_MAX + 256];

	if (likely(result >= 0))
		return;
	if (result != store->status.error) {
		store_explain(store->options.directory, result, text, sizeof(text));
		log_error(result, "%s", text);
	}
	if (store->directory && trace_directory_file_was_deleted(store->directory)) {
		store->unflushed.since = store->flushed.since;
		event_counts_sum(&store->unflushed.counts, &store->flushed.counts);
	}
	store->status.error = result;
	store->deadline = time + RETRY_INTERVAL;
	file_writer_abandon(store->writer);
	compressor_free(TAKE(store->compressor));
	store->repaired = false;
	if (store->directory && trace_directory_has_moved(store->directory))
		release_directory(store);
	else if (store->directory)
		trace_directory_abandon_file(store->directory);
}

static int write_counting(void *userdata, const void *data, size_t size)
{
	struct store *store = userdata;

	store->pace.bytes += size;
	return trace_directory_write(store->directory, data, size);
}

static int compress(void *userdata, const void *data, size_t size)
{
	struct store *store = userdata;

	store->pace.encoded += size;
	return compressor_write(store->compressor, data, size);
}

static void commit(struct store *store, uint64_t time)
{
	if (store->options.format == STORED_FXT_ZSTD)
		compressor_use_pool(store->compressor, pace_choose_pool(&store->pace, time));
	trace_directory_commit(store->directory);
	store->flushed_size = file_writer_size(store->writer);
	pace_add(&store->pace, time - MAX(store->unflushed.since, store->file_start),
		 unflushed_events(store));
	event_counts_sum(&store->flushed.counts, &store->unflushed.counts);
	store->unflushed = (struct pending_events){.since = time};
}

static int flush(struct store *store, uint64_t time)
{
	int r = file_writer_flush(store->writer) ?: compressor_flush(store->compressor);

	if (r >= 0)
		commit(store, time);
	return r;
}

/* Reports what a failure cost, in the first file that can be written after it. */
static int recover(struct store *store, uint64_t time)
{
	uint64_t lost = unflushed_events(store);
	const struct event loss = {
		.time = time,
		.kind = EVENT_LOSS,
		.cpu = ALL_CPUS,
		.reason = LOSS_STORAGE,
		.loss = {lost + store->unflushed.counts.lost, store->unflushed.since},
	};
	int r = loss.loss.lost > 0 ? file_writer_write(store->writer, &loss, 1) : 0;

	r = r ?: flush(store, time);
	if (r < 0)
		return r;
	if (store->status.error)
		log_info("Writing trace files again, after %s. %s.",
			 format_duration(time - loss.loss.since).text, format_loss(lost).text);
	store->status.error = 0;
	store->status.lost += lost;
	store->flushed = (struct pending_events){.since = time};
	store->last_sequence = trace_directory_newest(store->directory)->sequence;
	return 0;
}

static int prepare_directory(struct store *store)
{
	int r = 0;

	if (store->directory && trace_directory_has_moved(store->directory))
		release_directory(store);
	if (!store->directory)
		r = trace_directory_new(store->options.directory, &store->options.limits,
					&store->directory);
	if (r < 0)
		return r;
	trace_directory_tidy(store->directory);
	if (!store->repaired)
		store->repaired = repair_unfinished_files(
			store->directory, store->tried_repair || store->status.error);
	store->tried_repair = true;
	store->status.usage = trace_directory_usage(store->directory);
	return 0;
}

static int open_file(struct store *store, uint64_t time)
{
	const struct store_options *options = &store->options;
	uint64_t start = store->wall_offset ? time + store->wall_offset : wall_time_at(time);
	CLEANUP(json_object_put)
	json_object *header = header_new(options->labels, options->categories.kernel, start);
	int r = header ? prepare_directory(store) : -ENOMEM;

	if (r < 0)
		return r;
	store->size_limit =
		MIN(options->rotate_size, store->status.usage.capacity / MIN_FILES_IN_BUDGET);
	store->file_start = time;
	store->file_wall_offset = store->wall_offset;
	store->deadline = time + options->rotate_every;

	r = trace_directory_begin_file(store->directory, store->last_sequence, time, start,
				       options->format);
	if (r >= 0)
		r = compressor_new(stored_formats[options->format].compression, write_counting,
				   store, &store->compressor);
	if (r >= 0)
		r = file_writer_set_format(store->writer,
					   stored_formats[options->format].codec->format);
	if (r >= 0)
		r = file_writer_open(store->writer, time, header);
	r = r ?: recover(store, time);
	if (r < 0)
		return r;
	/* Or a large machine with a small limit would get files with nothing but their start. */
	store->size_limit =
		MAX(store->size_limit, 2 * trace_directory_newest(store->directory)->size);
	return 0;
}

static int close_file(struct store *store, uint64_t time)
{
	const struct stored_file *file;
	int r;

	if (!store->compressor)
		return 0;
	r = file_writer_close(store->writer, time, true) ?: compressor_finish(store->compressor);
	if (r < 0)
		return r;
	commit(store, time);
	r = trace_directory_finish_file(store->directory, time - store->file_start);
	if (r < 0)
		return r;

	compressor_free(TAKE(store->compressor));
	file = trace_directory_newest(store->directory);
	store->pace.bytes += size_on_disk(file->size) - file->size;
	store->finished_file = file->name;
	log_debug("Finished %s.", file->name.text);
	return 0;
}

static void rotate(struct store *store, uint64_t time)
{
	abandon_file_on_error(store, time, close_file(store, time) ?: open_file(store, time));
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
	uint64_t unflushed = file_writer_size(store->writer) - store->flushed_size;
	/* By the encoder and the compressor together. */
	const uint64_t most_held_back = 256 * KIB + compressor_backlog(store->compressor);

	if (trace_directory_newest(store->directory)->size + MIN(unflushed, most_held_back) +
		    margin <
	    store->size_limit)
		return;
	abandon_file_on_error(store, time, flush(store, time));
	if (store->compressor &&
	    trace_directory_newest(store->directory)->size + 2 * margin >= store->size_limit)
		rotate(store, time);
}

static void take_clock(struct store *store, const struct event *clock)
{
	uint64_t offset = clock->wall_time - clock->time;
	bool stepped =
		store->compressor &&
		(uint64_t)llabs((int64_t)(offset - store->file_wall_offset)) >= MAX_STEP_IN_FILE;

	if (stepped)
		abandon_file_on_error(store, clock->time, close_file(store, clock->time));
	store->wall_offset = offset;
	abandon_file_on_error(store, clock->time, file_writer_write(store->writer, clock, 1));
	if (stepped)
		rotate(store, clock->time);
}

/* Returns how many it has taken: at least one, and none that belongs in another file. */
static size_t take_slice(struct store *store, const struct event *events, size_t count)
{
	uint64_t deadline = store->started ? store->deadline : UINT64_MAX;
	size_t n = 1;

	if (unlikely(events[0].kind == EVENT_CLOCK)) {
		take_clock(store, events);
		return 1;
	}
	while (n < MIN(count, SLICE_EVENTS) && events[n].time < deadline &&
	       events[n].kind != EVENT_CLOCK)
		n++;
	event_counts_add(&store->unflushed.counts, events, n);
	abandon_file_on_error(store, events[n - 1].time,
			      file_writer_write(store->writer, events, n));
	if (store->compressor)
		rotate_if_full(store, events[n - 1].time);
	return n;
}

int store_write(void *userdata, const struct event *events, size_t count)
{
	struct store *store = userdata;

	for (size_t done = 0; done < count;) {
		rotate_until(store, events[done].time);
		done += take_slice(store, events + done, count - done);
	}
	return store->status.error;
}

int store_start(void *userdata, uint64_t time)
{
	struct store *store = userdata;

	store->started = true;
	if (unflushed_events(store) == 0)
		store->unflushed.since = time;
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
	int r;

	rotate_until(store, time);
	r = close_file(store, time);
	abandon_file_on_error(store, time, r);
	store->started = false;
	store->status.error = 0;
	file_writer_reset(store->writer);
	publish(store);
	return r;
}

int store_tick(void *userdata, uint64_t time)
{
	struct store *store = userdata;

	rotate_until(store, time);
	if (store->compressor && trace_directory_file_was_deleted(store->directory))
		abandon_file_on_error(store, time, -ENOENT);
	else if (store->compressor && trace_directory_has_moved(store->directory))
		rotate(store, time);
	else if (store->compressor)
		abandon_file_on_error(store, time, flush(store, time));
	if (store->directory)
		trace_directory_tidy(store->directory);
	return publish(store);
}

static void copy_options(struct store_options *to, const struct store_options *from)
{
	json_object_put(to->labels);
	*to = *from;
	to->labels = json_copy(from->labels);
}

void store_propose(struct store *store, const struct store_options *options, bool will_record)
{
	store->will_record = will_record;
	copy_options(&store->proposed, options);
}

static bool same_options(const struct store_options *a, const struct store_options *b)
{
	return strcmp(a->directory, b->directory) == 0 &&
	       a->categories.kernel == b->categories.kernel && a->format == b->format &&
	       a->rotate_size == b->rotate_size && a->rotate_every == b->rotate_every &&
	       memcmp(&a->limits, &b->limits, sizeof(a->limits)) == 0 &&
	       json_object_equal(a->labels, b->labels);
}

int store_adopt(void *userdata, uint64_t time)
{
	struct store *store = userdata;
	const struct store_options *proposed = &store->proposed;
	bool moves = store->directory
			     ? !path_names_fd(proposed->directory,
					      trace_directory_directory_fd(store->directory))
			     : strcmp(proposed->directory, store->options.directory) != 0;
	struct trace_directory *directory = NULL;

	if (same_options(proposed, &store->options))
		return 0;
	if (moves && store->will_record) {
		int r = trace_directory_new(proposed->directory, &proposed->limits, &directory);
		if (r < 0)
			return r;
	}

	rotate_until(store, time);
	abandon_file_on_error(store, time, close_file(store, time));
	if (proposed->format != store->options.format)
		pace_forget(&store->pace);
	copy_options(&store->options, proposed);
	if (moves) {
		release_directory(store);
		store->directory = directory;
	} else if (store->directory) {
		abandon_file_on_error(
			store, time,
			trace_directory_set_limits(store->directory, &proposed->limits));
	}
	if (store->started)
		rotate(store, time);
	store_tick(store, time);
	return 0;
}

int store_new(const struct store_options *options, struct store **ret)
{
	CLEANUP(free) struct store *store = calloc(1, sizeof(*store));
	int r;

	if (!store)
		return -ENOMEM;
	r = file_writer_new(stored_formats[options->format].codec->format,
			    &(struct file_target){compress, store}, &store->writer);
	if (r < 0)
		return r;
	copy_options(&store->options, options);
	pthread_mutex_init(&store->lock, NULL);
	*ret = TAKE(store);
	return 0;
}

void store_free(struct store *store)
{
	if (!store)
		return;
	file_writer_free(store->writer);
	compressor_free(store->compressor);
	pace_done(&store->pace);
	trace_directory_free(store->directory);
	json_object_put(store->options.labels);
	json_object_put(store->proposed.labels);
	pthread_mutex_destroy(&store->lock);
	free(store);
}
