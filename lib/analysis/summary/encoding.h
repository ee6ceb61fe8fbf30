/* SPDX-License-Identifier: MIT */
#pragma once

/* A summary as bytes. A file holds one, or several in a row. See docs/summary-format.md. */

#include "analysis/selector.h"
#include "analysis/summary/summary.h"
#include "codec/codec.h"

#define SUMMARY_VERSION 1
#define MAX_SUMMARY_SIZE (1024 * MIB)
/* Two readings of the clocks may put one moment at wall times this far apart. */
#define CLOCK_TOLERANCE (2 * NS_PER_MS)

enum holder_flag {
	HOLDER_SOFT = 1 << 0,
	HOLDER_REALTIME = 1 << 1,
};

enum record_flag {
	RECORD_PARTIAL = 1 << 0,
	RECORD_PREEMPTED = 1 << 1, /* a wait's */
	RECORD_DOUBTFUL = 1 << 1,  /* these are a stall's */
	RECORD_FOR_REPLY = 1 << 2,
	RECORD_RELEASED = 1 << 3,
};

/* Appends it. It sorts the culprits on the way. Fails only for lack of memory. */
int summary_encode(struct summary *summary, struct bytes *out);

/* One summary within a file's data. */
struct encoded_summary {
	struct summary_extent extent;
	struct cursor body;
};

/* Returns 1, 0 at the end, ERROR_NOT_A_TRACE, ERROR_NEWER_FORMAT or ERROR_CORRUPT. */
int summary_next(struct cursor *file, struct encoded_summary *ret);

/* NULL if it is corrupt. The caller puts it. */
json_object *summary_header(struct encoded_summary encoded);

/*
 * What a reader wants. Unselected cgroups and threads keep no figures. Figures cannot be divided in
 * time, but notable stalls, waits and marks outside the window are left out.
 */
struct summary_filter {
	const struct selector *selector; /* may be NULL */
	uint64_t since, until;           /* wall times */
};

/*
 * Adds it to a summary of the time before, or to a new one. Any time between the two becomes a gap.
 * The filter may be NULL. After ERROR_CORRUPT, the summary is of no use.
 */
int summary_add_encoded(struct summary *summary, struct encoded_summary encoded,
			const struct summary_filter *filter);
