/* SPDX-License-Identifier: MIT */

#include "daemon/metrics/metrics.h"

#include <errno.h>
#include <string.h>

#include "base/log.h"
#include "base/units.h"
#include "daemon/metrics/publisher.h"

struct metrics {
	struct live_analysis *live;
	const struct settings *settings;
	describe_fn describe;
	void *userdata;

	sd_event_source *timer;
	struct live_user user;
	struct worker *writer; /* while it is on */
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

static void on_formatted(void *userdata, int result)
{
	struct metrics *metrics = container_of(userdata, struct metrics, publisher);

	metrics->is_writing = result >= 0 && worker_call(metrics->writer, publisher_write, 0,
							 on_written, metrics) >= 0;
}

static int on_timer(sd_event_source *source, uint64_t usec, void *userdata)
{
	struct metrics *metrics = userdata;
	const struct metrics_options *options = &metrics->settings->metrics;
	struct metrics_request *request = &metrics->publisher.request;
	struct worker *analyser = metrics->live->consumer.worker;

	if (!metrics->is_writing && analyser) {
		uint64_t time = feed_sync(metrics->live->feed);

		json_object_put(request->status);
		request->status = metrics->describe(metrics->userdata, &request->last_incident);
		request->max_cgroups = options->cgroups;
		memcpy(request->path, options->file, sizeof(request->path));
		metrics->is_writing = worker_run(analyser, publisher_format, time, on_formatted,
						 &metrics->publisher) >= 0;
	}
	return sd_event_source_set_time_relative(source, options->every / NS_PER_US);
}

/* At exit the file stays, and its age tells that the daemon is gone. */
static void stop(struct metrics *metrics, bool withdraw)
{
	if (!metrics->writer)
		return;
	sd_event_source_set_enabled(metrics->timer, SD_EVENT_OFF);
	live_analysis_set_user(metrics->live, &metrics->user, false);
	if (withdraw)
		worker_call(metrics->writer, publisher_withdraw, 0, NULL, NULL);
	worker_free(TAKE(metrics->writer));
	publisher_done(&metrics->publisher);
	metrics->error = 0;
}

void metrics_follow(struct metrics *metrics)
{
	int r;

	if (!*metrics->settings->metrics.file) {
		stop(metrics, true);
		return;
	}
	if (!metrics->writer) {
		r = worker_new(metrics->live->loop, "tracerd-metrics", NULL, &metrics->publisher,
			       &metrics->writer);
		if (r < 0) {
			log_error(r, "Cannot start the metrics: %m");
			return;
		}
		metrics->publisher.analyser = &metrics->live->analyser;
		metrics->publisher.request.max_cgroups = metrics->settings->metrics.cgroups;
	}
	if (!metrics->user.is_added || !metrics->live->consumer.worker)
		live_analysis_set_user(metrics->live, &metrics->user, true);
	sd_event_source_set_time_relative(metrics->timer, 0);
	sd_event_source_set_enabled(metrics->timer, SD_EVENT_ON);
}

void metrics_add_warning(const struct metrics *metrics, json_object *warnings)
{
	char text[PATH_MAX + 256];

	if (metrics->error == 0)
		return;
	snprintf(text, sizeof(text), METRICS_FAILURE, metrics->settings->metrics.file,
		 error_text(metrics->error));
	json_append(warnings, json_text(text));
}

int metrics_new(struct live_analysis *live, const struct settings *settings, describe_fn describe,
		void *userdata, struct metrics **ret)
{
	CLEANUP(metrics_free) struct metrics *metrics = calloc(1, sizeof(*metrics));
	int r;

	if (!metrics)
		return -ENOMEM;
	*metrics = (struct metrics){live, settings, describe, userdata,
				    .user = {publisher_attach, &metrics->publisher,
					     .on_figures = publisher_take_figures}};
	r = sd_event_add_time(live->loop, &metrics->timer, CLOCK_MONOTONIC, UINT64_MAX, 0, on_timer,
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
