/* SPDX-License-Identifier: MIT */
#pragma once

/* Cutting an incident out of the rotating files, into a directory with limits of its own. */

#include <limits.h>

#include "daemon/incidents/watcher.h"
#include "daemon/storage/retention.h"
#include "history/history.h"

struct save_job {
	char directory[PATH_MAX]; /* of the rotating files */
	struct disk_limits limits;
	struct present present;
	struct incident *incident; /* NULL to apply the limits and no more */
};

/* A work_fn whose context is the job. An incident gets one entry in the log, saved or not. */
int save_incident(void *context, uint64_t time);
/* Logs one that there is no time to save. */
void pass_over_incident(const struct incident *incident);
