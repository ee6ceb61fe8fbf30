/* SPDX-License-Identifier: MIT */
#pragma once

/* The few names in a trace that come nearest to one that matched nothing. */

#include "analysis/cgroup-label.h"
#include "analysis/selector.h"

#define MAX_NEAREST 3

/* Starts out with what was asked for, whose text it borrows, and otherwise as zeros. */
struct nearest {
	enum criterion_kind kind;
	const char *text;

	struct suggestion {
		enum criterion_kind kind;
		unsigned distance;
		struct label name;
	} list[MAX_NEAREST]; /* the nearest first */
	size_t count;
};

void nearest_offer_thread(struct nearest *nearest, const struct thread_info *thread);
/* Accepts NULL. */
void nearest_offer_cgroup(struct nearest *nearest, const struct cgroup_info *cgroup);
