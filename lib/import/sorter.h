/* SPDX-License-Identifier: MIT */
#pragma once

/* Puts any number of items in order within a fixed amount of memory, by way of a temporary file. */

#include <stdint.h>

#include "base/macros.h"

/* Items with equal keys keep the order in which they came. */
struct sort_key {
	uint64_t time, tie;
};

struct sorter;

/* NULL if out of memory. It sorts that many bytes at a time. */
struct sorter *sorter_new(size_t memory);
/* Accepts NULL. */
void sorter_free(struct sorter *sorter);
DEFINE_CLEANUP(struct sorter *, sorter_free)

#ifndef SORTER_MEMORY
#define SORTER_MEMORY ((size_t)16 * 1024 * 1024)
#endif

/* An item is the two parts, one after the other. */
int sorter_add(struct sorter *sorter, struct sort_key key, const void *head, size_t head_size,
	       const void *tail, size_t tail_size);
/* Returns 1 for the next, aligned and writable until the next call, or 0. No more may be added. */
int sorter_next(struct sorter *sorter, uint64_t *ret_time, void **ret);
/* Goes back to the first item, for a caller that has changed none. */
void sorter_rewind(struct sorter *sorter);
