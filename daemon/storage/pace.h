/* SPDX-License-Identifier: MIT */
#pragma once

/* How fast the store writes: how long its room lasts, and whether it needs help with compressing.
 */

#include "base/frame-pool.h"

/* Starts out as zeros, and ends with pace_done(). The store adds to bytes and encoded. */
struct pace {
	uint64_t bytes, events, time;    /* of late; the bytes are those on disk */
	uint64_t encoded, encoded_since; /* bytes before compression */
	bool is_busy;
	struct frame_pool *pool; /* once it has been needed */
};

void pace_add(struct pace *pace, uint64_t time, uint64_t events);
/* For another format, whose sizes differ. */
void pace_forget(struct pace *pace);
void pace_done(struct pace *pace);

/* How long that many bytes last. The second is an estimate, from a pace in FXT. */
uint64_t pace_budget(const struct pace *pace, uint64_t capacity);
uint64_t pace_budget_if_packed(const struct pace *pace, uint64_t capacity);

/* The threads that should compress from now on, or NULL if the store's own should. */
struct frame_pool *pace_choose_pool(struct pace *pace, uint64_t time);
