/* SPDX-License-Identifier: MIT */
#pragma once

/* The metrics file: a consumer of the feed for as long as MetricsFile= is set. */

#include "daemon/service.h"

/* The caller frees *ret with metrics_free(), which accepts NULL, before the service's other parts.
 */
int metrics_new(struct service *service, struct metrics **ret);
void metrics_free(struct metrics *metrics);

/* After the start or a reload. */
void metrics_follow(struct metrics *metrics);
/* Adds to the list why the file cannot be written, if that is so. */
void metrics_add_warning(const struct metrics *metrics, json_object *warnings);
