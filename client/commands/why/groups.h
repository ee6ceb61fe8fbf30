/* SPDX-License-Identifier: MIT */
#pragma once

/* Culprits that are many short processes, taken together by their parent or their name. */

#include "analysis/label.h"
#include "analysis/report/report.h"

struct culprit_group {
	struct holder holder; /* the one culprit, the parent, or any of those with the name */
	enum {
		GROUPED_ALONE,
		GROUPED_BY_PARENT,
		GROUPED_BY_NAME,
	} by;
	size_t n_processes; /* without the parent */
};

/* Largest first, and each culprit is in one. They borrow from the report; the caller frees *ret. */
int group_culprits(const struct report *report, const struct holder *culprits, size_t count,
		   struct culprit_group **ret, size_t *ret_count);

/* "gzip (99)", "cronjob.sh (98) and 541 children" or "541 processes named sh". */
struct label group_label(const struct culprit_group *group);
