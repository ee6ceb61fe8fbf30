/* SPDX-License-Identifier: MIT */
#pragma once

/* Summaries of all that is recorded continuously. They have a thread of their own for the disk. */

#include "daemon/config/settings.h"
#include "daemon/live/live-analysis.h"
#include "daemon/storage/continuous.h"

struct summaries;

struct summaries_status {
	struct disk_usage usage;
	uint64_t open_since; /* the wall time from which none is stored yet; 0 while none is made */
	int error;           /* of the last try to store one */
};

/* Borrows all three. The caller frees *ret with summaries_free(), which accepts NULL. */
int summaries_new(struct live_analysis *live, struct continuous *continuous,
		  const struct settings *settings, struct summaries **ret);
/* Stops the continuous recording, and stores the last summary. */
void summaries_free(struct summaries *summaries);

/* After the settings have changed, and once the first file has been tried. */
void summaries_follow(struct summaries *summaries);

/* Ends the open summary at the present, if there is one, and calls done when that is stored. */
int summaries_flush(struct summaries *summaries, work_done_fn done, void *userdata);

struct summaries_status summaries_status(struct summaries *summaries);
/* Says in a sentence what is wrong. */
void summaries_explain(const char *directory, int error, char *text, size_t size);
