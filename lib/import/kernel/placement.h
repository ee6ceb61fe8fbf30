/* SPDX-License-Identifier: MIT */
#pragma once

/*
 * On which CPU a woken thread waited, if the file has neither sched_wakeup nor migrations.
 * sched_waking names the CPU where the thread last ran. If it next runs on another, either its
 * waker placed it there, or it waited on the first and the other pulled it over.
 */

#include <stdbool.h>
#include <stdint.h>

#include "base/clock.h"

/* After sched_waking, the waker has chosen the thread's CPU within this time. */
#define MAX_PLACING_TIME (100 * NS_PER_US)

struct idle_history {
	bool is_idle;
	uint64_t went_idle, left_idle; /* when it last did */
	uint64_t total;                /* up to when it last left */
};

static inline uint64_t idle_time(const struct idle_history *cpu, uint64_t now)
{
	return cpu->total + (cpu->is_idle ? now - cpu->went_idle : 0);
}

/* Starts out as zeros. */
struct placements {
	/* Waits that ended on a busy CPU, and those for which it was not the thread's last. */
	struct {
		uint64_t all, moved;
	} prompt, lasting;
};

enum placement {
	WAITED_ON_LAST_CPU,
	WAITED_ON_NEXT_CPU,
	WAITED_ON_EITHER,
};

/*
 * For a thread that was woken at the start, and gets the next CPU at the end. That may be its
 * last.
 */
enum placement placements_judge(struct placements *placements, uint64_t start, uint64_t end,
				const struct idle_history *last, const struct idle_history *next);
/* After all of a file's waits: what those that could be either mostly were. */
enum placement placements_usual(const struct placements *placements);
