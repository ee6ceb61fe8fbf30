/* SPDX-License-Identifier: MIT */
#pragma once

/* Events from outside the kernel, which the drain puts in time order among the scheduler's. */

#include <stdint.h>

struct repair;

struct side_source {
	void *userdata;
	/* The categories that consumers want may have changed. */
	void (*apply_requested_categories)(void *userdata);
	/* A drain is about to go up to that time. Whatever is not there by now comes late. */
	void (*collect)(void *userdata, uint64_t until);
	/* Of the earliest event, or UINT64_MAX. */
	uint64_t (*next_time)(void *userdata);
	void (*take_next)(void *userdata, struct repair *out);
	/* The capture has stopped. */
	void (*forget)(void *userdata);
};
