/* SPDX-License-Identifier: MIT */

#include "daemon/live/live-analysis.h"

#include "base/log.h"
#include "base/units.h"

#define MAX_BACKLOG (64 * MIB)

static void stop(struct live_analysis *live, uint64_t time)
{
	worker_free(TAKE(live->consumer.worker));
	analyser_stop(&live->analyser, time);
}

static int start(struct live_analysis *live)
{
	struct consumer *consumer = &live->consumer;
	int r = analyser_start(&live->analyser);
	uint64_t time;

	consumer->max_backlog = MAX_BACKLOG;
	consumer->tick = analyser_tick;
	r = r
		    ?: worker_new(live->loop, "tracerd-analyse", analyser_write, &live->analyser,
				  &consumer->worker);
	return r ?: worker_give_way(consumer->worker) ?: feed_add(live->feed, consumer, &time);
}

void live_analysis_set_user(struct live_analysis *live, struct live_user *user, bool added)
{
	int r;

	if (!added && !user->is_added)
		return;
	feed_sync(live->feed);
	feed_hold(live->feed);
	if (live->consumer.worker)
		stop(live, feed_remove(live->feed, &live->consumer));
	if (user->is_added)
		LIST_REMOVE(user, link);
	if (added)
		LIST_INSERT_HEAD(&live->analyser.users, user, link);
	user->is_added = added;

	/* As the daemon stops, its users leave one by one. */
	r = LIST_EMPTY(&live->analyser.users) || sd_event_get_state(live->loop) == SD_EVENT_FINISHED
		    ? 0
		    : start(live);
	feed_release(live->feed);
	if (r < 0) {
		log_error(r, "Cannot start the summaries, the triggers or the metrics: %m");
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
		log_error(r, "Cannot apply Categories= to the summaries, the triggers and the "
			     "metrics: %m");
}
