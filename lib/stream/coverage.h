/* SPDX-License-Identifier: MIT */
#pragma once

/* Which parts of a range of wall time a joined stream holds. */

#include "model/event.h"

#define MAX_LISTED_HOLES 1000

struct hole {
	uint64_t since, until; /* wall time */
	enum loss_reason reason;
};

struct coverage {
	bool any;

	uint64_t earliest, latest; /* wall time */
	bool repeats;              /* the clock showed the range more than once */
	size_t n_holes;            /* with those that are not listed */
	struct hole holes[MAX_LISTED_HOLES];

	uint64_t wall_offset, gap_start;
};

/* It starts out as zeros. */
void coverage_add(struct coverage *coverage, const struct event *events, size_t count);
void coverage_add_hole(struct coverage *coverage, struct hole hole);
/* Adds what is missing at either end. */
void coverage_finish(struct coverage *coverage, uint64_t since, uint64_t until);
