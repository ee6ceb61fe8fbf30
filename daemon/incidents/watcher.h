/* SPDX-License-Identifier: MIT */
#pragma once

/* The observer that applies the triggers to the live stream. */

#include <sys/queue.h>

#include "analysis/stalls/stall.h"
#include "daemon/config/trigger.h"
#include "daemon/incidents/counts.h"

struct incident {
	STAILQ_ENTRY(incident) link;
	char trigger[sizeof(((struct trigger *)0)->name)];
	uint64_t before, after;
	struct daily_count count; /* of the trigger, with this one */
	uint64_t start, wall_start, length;
	/* One of these has a thread. */
	struct wait_record wait;
	struct stall stall;
};

STAILQ_HEAD(incident_list, incident);

/* Accepts NULL. */
void incident_free(struct incident *incident);

struct watcher;

/* The caller frees *ret with watcher_free(), which accepts NULL. */
int watcher_new(struct watcher **ret);
void watcher_free(struct watcher *watcher);

/*
 * Makes it an observer of the analysis, with a copy of the triggers, once its last analysis has
 * stopped. A trigger that has kept its name keeps its cooldown and its count for the day, and
 * any other takes up the count that is kept in the directory.
 */
int watcher_attach(struct watcher *watcher, const struct triggers *triggers, const char *directory,
		   struct analysis *analysis);
/* For each stall that a finder finds in that analysis. */
int watcher_take_stall(struct watcher *watcher, const struct stall *stall);
/* Moves those that it has found to the end of the list. Any thread may call this. */
void watcher_take_incidents(struct watcher *watcher, struct incident_list *list);
