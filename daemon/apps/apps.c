/* SPDX-License-Identifier: MIT */

#include <errno.h>

#include "base/clock.h"

#include "daemon/apps/program.h"

#define ACCEPTS_AT_ONCE 16
#define ACCEPTS_IN_A_DRAIN 256
#define WAKEUPS_PER_SECOND 500

DEFINE_CLEANUP(struct apps *, apps_free)

/* A program that has connected, written and exited since the last drain is still in time. */
static void collect(void *userdata, uint64_t until)
{
	struct apps *apps = userdata;

	if (!apps->anything_wanted)
		return;
	quotas_refresh(&apps->quotas, boot_time());
	accept_programs(apps, ACCEPTS_IN_A_DRAIN);
	for (struct program *program = LIST_FIRST(&apps->programs), *next; program;
	     program = next) {
		next = LIST_NEXT(program, link);
		if (!program->channel)
			program_receive(program);
		else if (program_collect(program, until - 1) < 0)
			program_disconnect(program);
	}
}

static uint64_t next_time(void *userdata)
{
	return queue_next_time(&((struct apps *)userdata)->queue);
}

static void take_next(void *userdata, struct repair *out)
{
	struct entry entry = queue_take(&((struct apps *)userdata)->queue);

	place_entry(&entry, out);
	entry_done(&entry);
}

static void apply_requested_categories(void *userdata)
{
	struct apps *apps = userdata;
	bool wanted = feed_wants_programs(apps->feed);
	struct program *program;

	if (wanted && !apps->anything_wanted)
		apps->wanted_since = boot_time();
	apps->anything_wanted = wanted;
	LIST_FOREACH(program, &apps->programs, link)
		program_apply_requested_categories(program);
}

static void forget(void *userdata)
{
	queue_clear(&((struct apps *)userdata)->queue);
}

static int on_listener(sd_event_source *source, int fd, uint32_t events, void *userdata)
{
	struct apps *apps = userdata;

	quotas_refresh(&apps->quotas, boot_time());
	accept_programs(apps, ACCEPTS_AT_ONCE);
	return 0;
}

static int on_timer(sd_event_source *source, uint64_t usec, void *userdata)
{
	struct apps *apps = userdata;

	quotas_refresh(&apps->quotas, boot_time());
	unmute_programs(apps);
	return 0;
}

static int listen_for_programs(struct apps *apps)
{
	int r = sd_event_add_time(apps->loop, &apps->timer, CLOCK_MONOTONIC, UINT64_MAX, 0,
				  on_timer, apps);

	r = r < 0 ? r
		  : sd_event_add_io(apps->loop, &apps->listener, apps->listen_fd, EPOLLIN,
				    on_listener, apps);
	r = r < 0 ? r : sd_event_source_set_priority(apps->listener, SD_EVENT_PRIORITY_IDLE);
	return r < 0 ? r
		     : sd_event_source_set_ratelimit(apps->listener, NS_PER_SEC / NS_PER_US / 10,
						     WAKEUPS_PER_SECOND / 10);
}

int apps_new(sd_event *loop, int listen_fd, struct feed *feed, const struct app_limits *limits,
	     struct apps **ret)
{
	CLEANUP(apps_free) struct apps *apps = calloc(1, sizeof(*apps));
	int r;

	if (!apps)
		return -ENOMEM;
	apps->loop = loop;
	apps->feed = feed;
	apps->listen_fd = listen_fd;
	apps->quotas.limits = *limits;
	apps->side = (struct side_source){
		apps, apply_requested_categories, collect, next_time, take_next, forget};
	r = listen_fd >= 0 ? interrupter_init(&apps->interrupter) ?: listen_for_programs(apps) : 0;
	if (r < 0)
		return r;
	feed_join(feed, &apps->side);
	*ret = TAKE(apps);
	return 0;
}

void apps_free(struct apps *apps)
{
	if (!apps)
		return;
	feed_join(apps->feed, NULL);
	for (struct program *program = LIST_FIRST(&apps->programs), *next; program;
	     program = next) {
		next = LIST_NEXT(program, link);
		program_disconnect(program);
	}
	queue_clear(&apps->queue);
	interrupter_done(&apps->interrupter);
	sd_event_source_disable_unref(apps->listener);
	sd_event_source_disable_unref(apps->timer);
	quotas_done(&apps->quotas);
	free(apps->words);
	free(apps);
}

void apps_set_limits(struct apps *apps, const struct app_limits *limits)
{
	apps->quotas.limits = *limits;
}

struct apps_status apps_status(const struct apps *apps)
{
	struct apps_status status = {.refused = apps->refused};
	const struct program *program;

	LIST_FOREACH(program, &apps->programs, link)
		status.programs += program->channel != NULL;
	return status;
}
