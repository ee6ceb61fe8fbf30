/* SPDX-License-Identifier: MIT */
#pragma once

/*
 * Programs that use libtracer, as a source of events. Nothing that they write is trusted: who they
 * are comes from the kernel, and each user has a quota.
 */

#include <systemd/sd-event.h>

#include "daemon/apps/quota.h"
#include "daemon/feed/feed.h"

struct apps;

struct apps_status {
	uint64_t programs, refused;
};

/*
 * Borrows the listening socket, which may be -1, and joins the feed. The caller frees *ret with
 * apps_free(), which accepts NULL, after the feed's last consumer and before the feed.
 */
int apps_new(sd_event *loop, int listen_fd, struct feed *feed, const struct app_limits *limits,
	     struct apps **ret);
void apps_free(struct apps *apps);

void apps_set_limits(struct apps *apps, const struct app_limits *limits);
struct apps_status apps_status(const struct apps *apps);
/* The reply to ListCategories, which the caller puts. */
json_object *apps_list_categories(struct apps *apps);
