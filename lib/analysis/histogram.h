/* SPDX-License-Identifier: MIT */
#pragma once

/* Lengths in buckets that are 1/64 wide, so that a percentile is off by less than 1%. */

#include "base/bytes.h"

/* Starts out as zeros. While it is short it is only a list, since most threads wait seldom. */
struct histogram {
	uint64_t count, max;
	void *storage;
};

/* Fails only for lack of memory. */
int histogram_add(struct histogram *histogram, uint64_t value);
struct histogram_entry {
	struct histogram *histogram;
	uint64_t value;
};

/* histogram_add() for each, and much faster where they are not in the cache. */
int histograms_add(const struct histogram_entry *entries, size_t count);
int histogram_merge(struct histogram *histogram, const struct histogram *other);
void bytes_put_histogram(struct bytes *bytes, const struct histogram *histogram);
/* Merges such bytes into it, or with NULL only passes them. The caller checks the cursor. */
int histogram_add_from(struct histogram *histogram, struct cursor *cursor);
/* Leaves it empty. */
void histogram_done(struct histogram *histogram);

/* The least value that this share of them does not exceed. 0 if there are none. */
uint64_t histogram_percentile(const struct histogram *histogram, unsigned percent);
/* How many are below the limit, with those of its own bucket on one side or the other. */
uint64_t histogram_count_below(const struct histogram *histogram, uint64_t limit);
