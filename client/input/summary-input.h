/* SPDX-License-Identifier: MIT */
#pragma once

/* One host's summaries that a window needs. Failures are logged. */

#include "analysis/summary/stored.h"
#include "client/input/member.h"

/* The wall times of the first and the last that have been chosen. */
struct summary_reach {
	struct summary_extent first, last;
};

struct summary_input;

/*
 * It is for the stretches that overlap the window, and borrows the member's host, which may be
 * NULL. NULL without memory. The caller frees it with summary_input_free(), which accepts NULL.
 */
struct summary_input *summary_input_new(uint64_t since, uint64_t until, struct member member);
void summary_input_free(struct summary_input *input);
DEFINE_CLEANUP(struct summary_input *, summary_input_free)

/* Oldest first. It opens the file at once, since the daemon may merge it into another. */
int summary_input_add(struct summary_input *input, const char *directory, const char *name);
/* For files in any order, of which there is one at least. They must be of one host. */
int summary_input_sort(struct summary_input *input);
/* Takes only those that begin before this wall time. Returns whether there are any. */
int summary_input_choose(struct summary_input *input, uint64_t before);
/* After that. */
struct summary_reach summary_input_reach(const struct summary_input *input);
bool summary_input_is_corrupt(const struct summary_input *input);

struct summary_reading {
	const struct selector *selector; /* may be NULL */
	bool whole;                      /* also what is outside the window */
	bool newest_first;               /* by file, and then only one at a time */
	size_t pieces;                   /* at most, by adding them up; 0 for each by itself */
	/* May take it over, by setting it to NULL. Returns 0, an error or SINK_SATISFIED. */
	int (*on_summary)(void *userdata, struct summary **summary);
	void *userdata;
};

/* The first time, it warns of what is damaged or missing, and of time beyond the window. */
int summary_input_read(struct summary_input *input, const struct summary_reading *reading);
