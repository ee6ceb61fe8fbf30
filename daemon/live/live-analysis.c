/* SPDX-License-Identifier: MIT */

#include "daemon/live/live-analysis.h"

#include "base/log.h"
#include "base/units.h"

#define MAX_BACKLOG (32 * MIB)

static int stop_on_error(struct live_analysis *live, int r)
{
	if (r >= 0)
		return 0;
	live->has_failed = true;
	analysis_stop(live->analysis);
	return log_error(
		r, "The triggers and the metrics of waits are off until either is changed: %m");
}

static int take_events(void *context, const struct event *events, size_t count)
{
	struct live_analysis *live = context;

	return live->has_failed
		       ? 0
		       : stop_on_error(live, analysis_write(live->analysis, events, count));
}

int live_analysis_checkpoint(struct live_analysis *live)
{
	analysis_checkpoint(live->analysis);
	return live->finder && !live->has_failed
		       ? stop_on_error(live, finder_checkpoint(live->finder))
		       : 0;
}

static int tick(void *context, uint64_t time)
{
	struct live_analysis *live = context;

	if (live->needs_checkpoints)
		return live_analysis_checkpoint(live);
	analysis_forget_vanished(live->analysis);
	return 0;
}

static int on_stall(void *userdata, const struct actor *actor, const struct stall *stall)
{
	const struct live_analysis *live = userdata;
	const struct live_user *user;
	int r = 0;

	LIST_FOREACH(user, &live->users, link)
		if (user->on_stall)
			r = r ?: user->on_stall(user->userdata, actor, stall);
	return r;
}

/* They share one finder. */
static int attach_users(struct live_analysis *live)
{
	struct finder_options options = {NULL, live, NOTABLE_STALL};
	struct live_user *user;

	live->needs_checkpoints = false;
	LIST_FOREACH(user, &live->users, link) {
		int r = user->attach(user->userdata, live->analysis);

		if (r < 0)
			return r;
		live->needs_checkpoints |= user->wants_checkpoints;
		options.on_stall = user->on_stall ? on_stall : options.on_stall;
		options.min_judged = MIN(options.min_judged, user->least_stall ?: NOTABLE_STALL);
	}
	return options.on_stall ? finder_new(live->analysis, &options, &live->finder) : 0;
}

static void stop(struct live_analysis *live, uint64_t time)
{
	struct live_user *user;

	worker_free(TAKE(live->consumer.worker));
	LIST_FOREACH(user, &live->users, link)
		if (user->detach)
			user->detach(user->userdata, time);
	analysis_free(TAKE(live->analysis));
	finder_free(TAKE(live->finder));
}

static int start(struct live_analysis *live)
{
	struct consumer *consumer = &live->consumer;
	int r = analysis_new(&live->analysis);
	uint64_t time;

	live->has_failed = false;
	consumer->max_backlog = MAX_BACKLOG;
	consumer->tick = tick;
	r = r ?: attach_users(live) ?: worker_new(live->loop, "tracerd-analyse", take_events, live, &consumer->worker);
	return r ?: feed_add(live->feed, consumer, &time);
}

void live_analysis_set_user(struct live_analysis *live, struct live_user *user, bool added)
{
	int r;

	if (!added && !user->is_added)
		return;
	if (live->consumer.worker)
		stop(live, feed_remove(live->feed, &live->consumer));
	if (user->is_added)
		LIST_REMOVE(user, link);
	if (added)
		LIST_INSERT_HEAD(&live->users, user, link);
	user->is_added = added;

	r = LIST_EMPTY(&live->users) ? 0 : start(live);
	if (r < 0) {
		log_error(r, "Cannot start the triggers or the metrics: %m");
		stop(live, 0);
	}
}

void live_analysis_set_categories(struct live_analysis *live, unsigned categories)
{
	int r = live->consumer.worker ? feed_set_categories(live->feed, &live->consumer,
							    &(struct categories){categories})
				      : 0;

	live->consumer.categories.kernel = categories;
	if (r < 0)
		log_error(r, "Cannot apply Categories= to the triggers and the metrics: %m");
}
