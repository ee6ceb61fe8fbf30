/* SPDX-License-Identifier: MIT */
#pragma once

/*
 * The counters that are published for cgroups. Only so many cgroups have their own, which go to
 * those that are held up most, and change hands slowly. All the others share one set.
 */

#include "analysis/label.h"
#include "analysis/report/report.h"

#define N_BOUNDS 9
#define RECENT_MINUTES 5

extern const uint64_t series_bounds[N_BOUNDS];

struct peak {
	uint64_t length, wall_start;
};

struct series {
	char *path; /* NULL for the others' */
	struct label name;
	uint64_t waits, waits_below[N_BOUNDS];
	uint64_t run_time, wait_time, causes[N_CAUSES], blocked[N_REASONS];
	struct peak peaks[RECENT_MINUTES + 1]; /* of this minute, and of those before */

	uint64_t began, last_seen;
	uint64_t recently_held_up; /* waiting or blocked; it fades by the minute */
};

/* Starts out as zeros. */
struct series_set {
	struct series others, *list; /* in the order of their paths */
	size_t count;
	uint64_t minute;
};

/* Adds what the report holds, which ends at that boot time. */
int series_set_add(struct series_set *set, const struct report *report, size_t limit,
		   uint64_t time);
void series_set_done(struct series_set *set);

/* The longest wait that ended in the last RECENT_MINUTES, or up to a minute before. */
struct peak series_peak(const struct series *series);
