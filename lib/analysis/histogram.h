/* SPDX-License-Identifier: MIT */
#pragma once

/* Lengths in buckets that are 1/64 wide, so that a percentile is off by less than 1%. */

#include <stddef.h>
#include <stdint.h>

/* Starts out as zeros. While it is short it is only a list, since most threads wait seldom. */
struct histogram {
	uint64_t count, max;
	void *storage;
};

/* Fails only for lack of memory. */
int histogram_add(struct histogram *histogram, uint64_t value);
int histogram_merge(struct histogram *histogram, const struct histogram *other);
/* Leaves it empty. */
void histogram_done(struct histogram *histogram);

/* The least value that this share of them does not exceed. 0 if there are none. */
uint64_t histogram_percentile(const struct histogram *histogram, unsigned percent);
/* How many are below the limit, with those of its own bucket on one side or the other. */
uint64_t histogram_count_below(const struct histogram *histogram, uint64_t limit);
