/* SPDX-License-Identifier: MIT */
#pragma once

/* Triggers: what the watcher finds is saved on a thread of its own, steered from the event loop. */

#include "daemon/config/settings.h"
#include "daemon/live/live-analysis.h"
#include "daemon/storage/continuous.h"

struct incidents;

/* Borrows them all. The caller frees *ret with incidents_free(), which accepts NULL. */
int incidents_new(struct live_analysis *live, struct continuous *continuous,
		  const struct settings *settings, struct incidents **ret);
/* Before the service's other parts are freed. It saves what there is of those that are waiting. */
void incidents_free(struct incidents *incidents);

/* After a pause, a resume or a reload: watches if there are triggers and files to cut from. */
void incidents_follow(struct incidents *incidents);
/* Those that were saved since the daemon's start. */
uint64_t incidents_count(const struct incidents *incidents);
/* When the wait of the last of them began, as wall time. 0 if there is none. */
uint64_t incidents_latest(const struct incidents *incidents);
