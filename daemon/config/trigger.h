/* SPDX-License-Identifier: MIT */
#pragma once

/* A rule that says which waits and stalls are incidents. */

#include "analysis/selector.h"
#include "base/clock.h"

#define MAX_TRIGGERS 32
#define DEFAULT_BEFORE (5 * NS_PER_SEC)
#define DEFAULT_AFTER (2 * NS_PER_SEC)

struct trigger {
	char name[64];
	char origin[256]; /* FILE:LINE of its first section */
	struct selector selector;
	uint64_t wait_over, stall_over; /* 0 if not given */
	uint64_t before, after;         /* how much to save around one */
	uint64_t cooldown, daily_cap;
};

struct triggers {
	size_t count;
	struct trigger list[MAX_TRIGGERS];
};
