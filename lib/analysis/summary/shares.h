/* SPDX-License-Identifier: MIT */
#pragma once

/*
 * The few culprits with the most time, in one pass, by the Misra-Gries algorithm. It is exact while
 * they all fit. After that, each figure is at most the true one.
 */

#include "analysis/wait-record.h"

/* Either a thread or an interrupt, or else a whole cgroup. The holder has the time of either. */
struct share {
	struct holder holder;
	struct cgroup_info *cgroup;
	uint64_t lead; /* over those that have found no room */
};

/* Starts out as zeros. */
struct shares {
	struct share *list;
	uint32_t count, capacity;
};

/*
 * Copies the share. The first call's capacity holds. With is_newborn, it is one of any others of
 * its name and cgroup, since many short lives can add up. Fails only for lack of memory.
 */
int shares_add(struct shares *shares, uint32_t capacity, const struct share *share,
	       bool is_newborn);
/* Puts the largest first. */
void shares_sort(struct shares *shares);
void shares_done(struct shares *shares);
