/* SPDX-License-Identifier: MIT */
#pragma once

/* Triggers at work: the watcher and the saver, each on its own thread, steered from the event loop.
 */

#include "daemon/config/settings.h"
#include "daemon/storage/continuous.h"

struct incidents;

/* Borrows them all. The caller frees *ret with incidents_free(), which accepts NULL. */
int incidents_new(sd_event *loop, struct feed *feed, struct continuous *continuous,
		  const struct settings *settings, struct incidents **ret);
/* Before the service's other parts are freed. It saves what there is of those that are waiting. */
void incidents_free(struct incidents *incidents);

/* After a pause, a resume or a reload: watches if there are triggers and files to cut from. */
void incidents_follow(struct incidents *incidents);
/* Those that were saved since the daemon's start. */
uint64_t incidents_count(const struct incidents *incidents);
/* When the wait of the last of them began, as wall time. 0 if there is none. */
uint64_t incidents_latest(const struct incidents *incidents);
