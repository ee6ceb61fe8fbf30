/* SPDX-License-Identifier: MIT */

#include "daemon/control/monitor.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <systemd/sd-daemon.h>

#include "base/log.h"
#include "base/units.h"

#define INTERVAL_USEC (2 * NS_PER_SEC / NS_PER_US)
#define N_SAMPLES 3
#define LOSS_LOG_INTERVAL NS_PER_MINUTE
#define SHORT_BUDGET (2 * NS_PER_HOUR)
/* The first minute's rate says little. */
#define FIRST_STORAGE_LOG NS_PER_MINUTE
#define BEHIND_WARNING_TIME (10 * NS_PER_MINUTE)
#define STORAGE_LOG_INTERVAL NS_PER_DAY

struct sample {
	uint64_t time, events, cpu_time;
};

struct monitor {
	struct service *service;
	sd_event_source *timer;
	struct sample samples[N_SAMPLES]; /* oldest first */
	uint64_t logged_loss, next_loss_log, next_storage_log;
	uint64_t logged_skips, next_skip_log, behind_until;
	bool was_low_on_space, lacked_pod_names;
	char announced[PATH_MAX + 256];
	const char *state_directory; /* systemd's, if it gave one */
	int state_directory_fd;
};

DEFINE_CLEANUP(struct monitor *, monitor_free)

static struct sample take_sample(const struct service *service)
{
	return (struct sample){boot_time(), event_counts_recorded(feed_counts(service->feed)),
			       clock_now(CLOCK_PROCESS_CPUTIME_ID)};
}

struct rates monitor_rates(const struct monitor *monitor)
{
	struct sample now = take_sample(monitor->service), then = monitor->samples[0];
	double elapsed = (double)MAX(now.time - then.time, 1);

	return (struct rates){(uint64_t)((double)(now.events - then.events) * NS_PER_SEC / elapsed),
			      100 * (double)(now.cpu_time - then.cpu_time) / elapsed};
}

json_object *storage_warnings(const struct store_status *store, const struct store_options *options)
{
	const struct disk_usage *usage = &store->usage;
	json_object *warnings = json_object_new_array();
	char text[512];

	if (usage->low_on_space && !store->error) {
		snprintf(text, sizeof(text),
			 "The disk is nearly full, so the oldest files are deleted early to keep "
			 "%s free.",
			 format_size(usage->keep_free).text);
		json_append(warnings, json_text(text));
	}
	if (store->budget > 0 && store->budget < MIN(SHORT_BUDGET, options->limits.max_age)) {
		int length = snprintf(
			text, sizeof(text),
			"At this rate, %s holds only %s of history, under two hours. %s",
			format_size(usage->capacity).text, format_duration(store->budget).text,
			usage->capacity < usage->own_disk ? "Free some space on the disk."
							  : "Raise MaxDisk= or --max-disk.");

		if (store->packed_budget > store->budget)
			snprintf(text + length, sizeof(text) - length,
				 " With Compress=packed it would hold about %s.",
				 format_duration(store->packed_budget).text);
		json_append(warnings, json_text(text));
	}
	return warnings;
}

void monitor_announce(struct monitor *monitor)
{
	const struct service *service = monitor->service;
	int error = continuous_status(service->continuous).error;
	bool on = continuous_is_on(service->continuous);
	char text[sizeof(monitor->announced)];

	if (on && error)
		store_explain(service->settings.store.directory, error, text, sizeof(text));
	else
		snprintf(text, sizeof(text), on ? "Recording" : "Paused");
	if (strcmp(text, monitor->announced) != 0)
		sd_notifyf(false, "STATUS=%s", text);
	memcpy(monitor->announced, text, sizeof(text));
}

/* The store tells of its own failures. */
static void log_loss(struct monitor *monitor, uint64_t now)
{
	const struct service *service = monitor->service;
	uint64_t lost = feed_counts(service->feed)->lost + continuous_skipped(service->continuous);

	if (lost == monitor->logged_loss || now < monitor->next_loss_log)
		return;
	log_warning(0, "%s. 'tracectl info' on the files says when and why.",
		    format_loss(lost - monitor->logged_loss).text);
	monitor->logged_loss = lost;
	monitor->next_loss_log = now + LOSS_LOG_INTERVAL;
}

static void log_skips(struct monitor *monitor, uint64_t now)
{
	uint64_t skipped = monitor->service->live.consumer.total_skipped;

	if (skipped == monitor->logged_skips || now < monitor->next_skip_log)
		return;
	log_warning(0,
		    "The summaries, the triggers and the metrics fell behind, and did not see %s.",
		    format_counted(skipped - monitor->logged_skips, "event").text);
	monitor->logged_skips = skipped;
	monitor->next_skip_log = now + LOSS_LOG_INTERVAL;
	monitor->behind_until = now + BEHIND_WARNING_TIME;
}

static void log_missing_names(struct monitor *monitor)
{
	const char *problem = pod_names_problem(monitor->service->pods);

	if (problem && !monitor->lacked_pod_names)
		log_warning(0, "%s 'tracectl doctor' has the fix.", problem);
	monitor->lacked_pod_names = problem;
}

void monitor_add_warning(const struct monitor *monitor, json_object *warnings)
{
	if (boot_time() < monitor->behind_until)
		json_append(warnings,
			    json_text("The summaries, the triggers and the metrics have lately "
				      "fallen behind, and have gaps. The files are not affected."));
}

static void log_storage_warnings(struct monitor *monitor, const struct store_status *store,
				 uint64_t now)
{
	CLEANUP(json_object_put) json_object *warnings = NULL;
	bool newly_low_on_space = store->usage.low_on_space && !monitor->was_low_on_space;

	monitor->was_low_on_space = store->usage.low_on_space;
	if (now < monitor->next_storage_log && !newly_low_on_space)
		return;
	warnings = storage_warnings(store, &monitor->service->settings.store);
	for (size_t i = 0; i < json_length(warnings); i++) {
		log_warning(0, "%s", json_text_at(warnings, i));
		monitor->next_storage_log = now + STORAGE_LOG_INTERVAL;
	}
}

/* The unit's one writable mount goes with the directory, and only systemd can make both again. */
static bool needs_restart(const struct monitor *monitor, const struct store_status *store)
{
	const struct service *service = monitor->service;

	return monitor->state_directory_fd >= 0 &&
	       (store->error == -EROFS || store->error == -EACCES) &&
	       continuous_is_on(service->continuous) && service->recordings.count == 0 &&
	       strcmp(service->settings.store.directory, monitor->state_directory) == 0 &&
	       !path_names_fd(monitor->state_directory, monitor->state_directory_fd);
}

static int on_timer(sd_event_source *source, uint64_t usec, void *userdata)
{
	struct monitor *monitor = userdata;
	struct store_status store = continuous_status(monitor->service->continuous);
	struct sample sample = take_sample(monitor->service);

	memmove(monitor->samples, monitor->samples + 1, (N_SAMPLES - 1) * sizeof(sample));
	monitor->samples[N_SAMPLES - 1] = sample;
	log_loss(monitor, sample.time);
	log_skips(monitor, sample.time);
	log_missing_names(monitor);
	log_storage_warnings(monitor, &store, sample.time);
	monitor_announce(monitor);
	if (needs_restart(monitor, &store))
		return sd_event_exit(
			monitor->service->loop,
			log_error(ENOENT, "%s is gone. Exiting, so that systemd makes it again.",
				  monitor->state_directory));
	return sd_event_source_set_time_relative(source, INTERVAL_USEC);
}

int monitor_new(struct service *service, struct monitor **ret)
{
	CLEANUP(monitor_free) struct monitor *monitor = calloc(1, sizeof(*monitor));
	int r;

	if (!monitor)
		return -ENOMEM;
	monitor->service = service;
	monitor->next_storage_log = boot_time() + FIRST_STORAGE_LOG;
	monitor->state_directory = getenv("STATE_DIRECTORY");
	monitor->state_directory_fd = open(monitor->state_directory ?: "", O_PATH | O_CLOEXEC);
	for (size_t i = 0; i < N_SAMPLES; i++)
		monitor->samples[i] = take_sample(service);

	r = sd_event_add_time_relative(service->loop, &monitor->timer, CLOCK_MONOTONIC,
				       INTERVAL_USEC, 0, on_timer, monitor);
	if (r >= 0)
		r = sd_event_source_set_enabled(monitor->timer, SD_EVENT_ON);
	if (r < 0)
		return r;
	*ret = TAKE(monitor);
	return 0;
}

void monitor_free(struct monitor *monitor)
{
	if (!monitor)
		return;
	sd_event_source_disable_unref(monitor->timer);
	close_fd(monitor->state_directory_fd);
	free(monitor);
}
