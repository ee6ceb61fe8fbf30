/* SPDX-License-Identifier: MIT */
#pragma once

/* The metrics file: a user of the live analysis for as long as MetricsFile= is set. */

#include "daemon/config/settings.h"
#include "daemon/live/live-analysis.h"

struct metrics;

/* Gives the daemon's status, which the caller puts, and the wall time of its latest incident. */
typedef json_object *(*describe_fn)(void *userdata, uint64_t *ret_last_incident);

/* The caller frees *ret with metrics_free(), which accepts NULL, before the rest of the service. */
int metrics_new(struct live_analysis *live, const struct settings *settings, describe_fn describe,
		void *userdata, struct metrics **ret);
void metrics_free(struct metrics *metrics);

/* After the start or a reload. */
void metrics_follow(struct metrics *metrics);
/* Adds to the list why the file cannot be written, if that is so. */
void metrics_add_warning(const struct metrics *metrics, json_object *warnings);
