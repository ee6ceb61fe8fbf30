/* SPDX-License-Identifier: MIT */
#pragma once

/* What kept each cgroup of a report waiting, ranked. */

#include "analysis/report/report.h"

/* The culprit is NULL unless the cause is one cgroup. */
struct blame {
	const struct cgroup_account *victim, *culprit;
	enum cause cause;
	uint64_t ns;
	/* Of an entry that stands for several neighbours: the largest. */
	const struct cgroup_account *largest;
	uint64_t largest_ns;
};

enum neighbour_entries {
	ONE_FOR_ALL_NEIGHBOURS,
	ONE_FOR_SMALL_NEIGHBOURS, /* where a victim has many */
	ONE_FOR_EACH_NEIGHBOUR,   /* that is known, and one for any rest */
};

/* Largest first; they add up to the wait. The caller frees *ret. */
int report_blame(const struct report *report, enum neighbour_entries entries, struct blame **ret,
		 size_t *ret_count);
