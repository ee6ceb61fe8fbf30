/* SPDX-License-Identifier: MIT */
#pragma once

/* Continuous recording: the store on its own thread, steered from the event loop. */

#include "daemon/feed/feed.h"
#include "daemon/storage/store.h"

struct continuous;

/* Starts out paused. The caller frees *ret with continuous_free(), which finishes the open file. */
int continuous_new(sd_event *loop, struct feed *feed, const struct store_options *options,
		   struct continuous **ret);
void continuous_free(struct continuous *continuous);

/* For the end: finishes the open file, and runs every callback that is due. Accepts NULL. */
void continuous_stop(struct continuous *continuous);

/* Calls that function whenever it has been paused or resumed, while the feed is held there. */
void continuous_watch(struct continuous *continuous, void (*on_change)(void *userdata),
		      void *userdata);

/* Unless they fail at once, these call done when the disk has caught up. */
int continuous_resume(struct continuous *continuous, work_done_fn done, void *userdata);
int continuous_pause(struct continuous *continuous, work_done_fn done, void *userdata);
/* ERROR_PAUSED while paused. */
int continuous_rotate(struct continuous *continuous, work_done_fn done, void *userdata);

/* Makes the open file readable up to *ret_time, which is the present. */
int continuous_flush(struct continuous *continuous, uint64_t *ret_time, work_done_fn done,
		     void *userdata);
/* One at a time. See store_adopt(). */
int continuous_configure(struct continuous *continuous, const struct store_options *options,
			 bool will_resume, work_done_fn done, void *userdata);

/* For when those options have been adopted. */
int continuous_set_categories(struct continuous *continuous, const struct categories *categories);

bool continuous_is_on(const struct continuous *continuous);
struct store_status continuous_status(const struct continuous *continuous);
/* The events that the store was too slow for. */
uint64_t continuous_skipped(const struct continuous *continuous);
