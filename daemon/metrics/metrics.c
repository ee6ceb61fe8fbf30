/* SPDX-License-Identifier: MIT */

#include "daemon/metrics/metrics.h"

#include <errno.h>
#include <string.h>

#include "base/log.h"
#include "base/units.h"
#include "daemon/metrics/publisher.h"

#define MAX_BACKLOG (32 * MIB)

struct metrics {
	sd_event *loop;
	struct feed *feed;
	const struct settings *settings;
	describe_fn describe;
	void *userdata;

	sd_event_source *timer;
	struct consumer consumer; /* has a worker while it is on */
	struct publisher publisher;
	bool is_writing;
	int error;
};

DEFINE_CLEANUP(struct metrics *, metrics_free)

static void on_written(void *userdata, int result)
{
	struct metrics *metrics = userdata;

	metrics->is_writing = false;
	metrics->error = result;
}

static int on_timer(sd_event_source *source, uint64_t usec, void *userdata)
{
	struct metrics *metrics = userdata;
	const struct metrics_options *options = &metrics->settings->metrics;
	struct metrics_request *request = &metrics->publisher.request;

	if (!metrics->is_writing) {
		uint64_t time = feed_sync(metrics->feed);

		json_object_put(request->status);
		request->status = metrics->describe(metrics->userdata, &request->last_incident);
		request->max_cgroups = options->cgroups;
		memcpy(request->path, options->file, sizeof(request->path));
		metrics->is_writing = worker_call(metrics->consumer.worker, publisher_write, time,
						  on_written, metrics) >= 0;
	}
	return sd_event_source_set_time_relative(source, options->every / NS_PER_US);
}

static int start(struct metrics *metrics, const struct categories *categories)
{
	struct consumer *consumer = &metrics->consumer;
	uint64_t time;
	int r;

	*consumer = (struct consumer){.categories = *categories, .max_backlog = MAX_BACKLOG};
	r = report_new(&(struct report_options){.without_threads = true},
		       &metrics->publisher.report)
		    ?: worker_new(metrics->loop, "tracerd-metrics", publisher_take_events,
				  &metrics->publisher, &consumer->worker);
	r = r ?: feed_add(metrics->feed, consumer, &time);
	if (r < 0) {
		worker_free(TAKE(consumer->worker));
		publisher_done(&metrics->publisher);
	}
	return r;
}

/* At exit the file stays, and its age tells that the daemon is gone. */
static void stop(struct metrics *metrics, bool withdraw)
{
	if (!metrics->consumer.worker)
		return;
	sd_event_source_set_enabled(metrics->timer, SD_EVENT_OFF);
	feed_remove(metrics->feed, &metrics->consumer);
	if (withdraw)
		worker_call(metrics->consumer.worker, publisher_withdraw, 0, NULL, NULL);
	worker_free(TAKE(metrics->consumer.worker));
	publisher_done(&metrics->publisher);
	metrics->error = 0;
}

void metrics_follow(struct metrics *metrics)
{
	const struct settings *settings = metrics->settings;
	const struct categories categories = {settings->store.categories.kernel};
	int r;

	if (!*settings->metrics.file) {
		stop(metrics, true);
		return;
	}
	r = metrics->consumer.worker
		    ? feed_set_categories(metrics->feed, &metrics->consumer, &categories)
		    : start(metrics, &categories);
	if (r < 0)
		log_error(r, "Cannot start the metrics: %m");
	if (!metrics->consumer.worker)
		return;
	sd_event_source_set_time_relative(metrics->timer, 0);
	sd_event_source_set_enabled(metrics->timer, SD_EVENT_ON);
}

void metrics_add_warning(const struct metrics *metrics, json_object *warnings)
{
	char text[PATH_MAX + 256];

	if (metrics->error == 0)
		return;
	snprintf(text, sizeof(text), METRICS_FAILURE, metrics->settings->metrics.file,
		 strerror(-metrics->error));
	json_append(warnings, json_text(text));
}

int metrics_new(sd_event *loop, struct feed *feed, const struct settings *settings,
		describe_fn describe, void *userdata, struct metrics **ret)
{
	CLEANUP(metrics_free) struct metrics *metrics = calloc(1, sizeof(*metrics));
	int r;

	if (!metrics)
		return -ENOMEM;
	*metrics = (struct metrics){loop, feed, settings, describe, userdata};
	r = sd_event_add_time(loop, &metrics->timer, CLOCK_MONOTONIC, UINT64_MAX, 0, on_timer,
			      metrics);
	if (r < 0)
		return r;
	*ret = TAKE(metrics);
	return 0;
}

void metrics_free(struct metrics *metrics)
{
	if (!metrics)
		return;
	stop(metrics, false);
	sd_event_source_disable_unref(metrics->timer);
	free(metrics);
}
