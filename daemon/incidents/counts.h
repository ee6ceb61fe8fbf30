/* SPDX-License-Identifier: MIT */
#pragma once

/* How often each trigger has fired in its day, kept beside the rotating files over a restart. */

#include <stdint.h>

/* The day of a cap begins with its first incident. */
struct daily_count {
	uint64_t fired;
	uint64_t day_end; /* boot time */
};

/* Zeros if none is kept, or if its day has ended. */
struct daily_count daily_count_load(const char *directory, const char *trigger);
int daily_count_save(const char *directory, const char *trigger, struct daily_count count);
