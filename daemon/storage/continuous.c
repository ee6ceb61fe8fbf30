/* SPDX-License-Identifier: MIT */

#include "daemon/storage/continuous.h"

#include <errno.h>

#include "base/clock.h"
#include "base/units.h"

#define MAX_BACKLOG (64 * MIB)
#define PAUSED_TICK_USEC (5 * NS_PER_SEC / NS_PER_US)

DEFINE_CLEANUP(struct continuous *, continuous_free)

struct continuous {
	struct feed *feed;
	struct store *store;
	struct consumer consumer;
	sd_event_source *paused_timer;
	bool on;
	void (*on_change)(void *userdata);
	void *userdata;
};

/* The feed ticks the store while it records, but files grow old during a pause too. */
static int on_paused_timer(sd_event_source *source, uint64_t usec, void *userdata)
{
	struct continuous *continuous = userdata;

	if (!continuous->on)
		worker_call(continuous->consumer.worker, store_tick, boot_time(), NULL, NULL);
	return sd_event_source_set_time_relative(source, PAUSED_TICK_USEC);
}

int continuous_new(sd_event *loop, struct feed *feed, const struct store_options *options,
		   struct continuous **ret)
{
	CLEANUP(continuous_free) struct continuous *continuous = calloc(1, sizeof(*continuous));
	struct store_options completed = *options;
	int r;

	if (!continuous)
		return -ENOMEM;
	continuous->feed = feed;
	continuous->consumer = (struct consumer){
		.categories = options->categories, .max_backlog = MAX_BACKLOG, .tick = store_tick};

	completed.categories.kernel = feed_categories(feed, options->categories.kernel);
	r = store_new(&completed, &continuous->store);
	if (r >= 0)
		r = worker_new(loop, "tracerd-store", store_write, continuous->store,
			       &continuous->consumer.worker);
	if (r >= 0)
		r = sd_event_add_time_relative(loop, &continuous->paused_timer, CLOCK_MONOTONIC,
					       PAUSED_TICK_USEC, 0, on_paused_timer, continuous);
	if (r >= 0)
		r = sd_event_source_set_enabled(continuous->paused_timer, SD_EVENT_ON);
	if (r < 0)
		return r;
	*ret = TAKE(continuous);
	return 0;
}

void continuous_stop(struct continuous *continuous)
{
	if (!continuous)
		return;
	if (continuous->on)
		continuous_pause(continuous, NULL, NULL);
	worker_free(TAKE(continuous->consumer.worker));
}

void continuous_free(struct continuous *continuous)
{
	if (!continuous)
		return;
	continuous_stop(continuous);
	sd_event_source_disable_unref(continuous->paused_timer);
	store_free(continuous->store);
	free(continuous);
}

void continuous_watch(struct continuous *continuous, void (*on_change)(void *userdata),
		      void *userdata)
{
	continuous->on_change = on_change;
	continuous->userdata = userdata;
}

static void set_on(struct continuous *continuous, bool on)
{
	continuous->on = on;
	feed_hold(continuous->feed);
	if (continuous->on_change)
		continuous->on_change(continuous->userdata);
	feed_release(continuous->feed);
}

int continuous_resume(struct continuous *continuous, work_done_fn done, void *userdata)
{
	struct worker *worker = continuous->consumer.worker;
	uint64_t time;
	int r;

	if (continuous->on)
		return worker_call(worker, NULL, 0, done, userdata);
	r = feed_add(continuous->feed, &continuous->consumer, &time);
	if (r < 0)
		return r;
	set_on(continuous, true);
	return worker_call(worker, store_start, time, done, userdata);
}

int continuous_pause(struct continuous *continuous, work_done_fn done, void *userdata)
{
	struct worker *worker = continuous->consumer.worker;
	uint64_t time;

	if (!continuous->on)
		return worker_call(worker, NULL, 0, done, userdata);
	time = feed_remove(continuous->feed, &continuous->consumer);
	set_on(continuous, false);
	return worker_call(worker, store_stop, time, done, userdata);
}

int continuous_rotate(struct continuous *continuous, work_done_fn done, void *userdata)
{
	if (!continuous->on)
		return ERROR_PAUSED;
	return worker_call(continuous->consumer.worker, store_rotate, feed_sync(continuous->feed),
			   done, userdata);
}

static uint64_t sync_to_present(struct continuous *continuous)
{
	return continuous->on ? feed_sync(continuous->feed) : boot_time();
}

int continuous_flush(struct continuous *continuous, uint64_t *ret_time, work_done_fn done,
		     void *userdata)
{
	*ret_time = sync_to_present(continuous);
	return worker_call(continuous->consumer.worker, store_tick, *ret_time, done, userdata);
}

int continuous_configure(struct continuous *continuous, const struct store_options *options,
			 bool will_resume, work_done_fn done, void *userdata)
{
	struct store_options completed = *options;

	completed.categories.kernel = feed_categories(continuous->feed, options->categories.kernel);
	store_propose(continuous->store, &completed, continuous->on || will_resume);
	return worker_call(continuous->consumer.worker, store_adopt, sync_to_present(continuous),
			   done, userdata);
}

int continuous_set_categories(struct continuous *continuous, const struct categories *categories)
{
	if (continuous->on)
		return feed_set_categories(continuous->feed, &continuous->consumer, categories);
	continuous->consumer.categories = *categories;
	return 0;
}

bool continuous_is_on(const struct continuous *continuous)
{
	return continuous->on;
}

struct store_status continuous_status(const struct continuous *continuous)
{
	return store_status(continuous->store);
}

uint64_t continuous_skipped(const struct continuous *continuous)
{
	return continuous->consumer.total_skipped;
}
