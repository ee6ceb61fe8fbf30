/* SPDX-License-Identifier: MIT */
#pragma once

/* A report's threads, or sums of them, with the longest wait first. Failures are logged. */

#include "analysis/report/report.h"
#include "client/output/sorting.h"

enum grouping {
	GROUP_THREAD,
	GROUP_PROCESS,
	GROUP_CGROUP,
	GROUP_CPU,
	/* These add up cgroups, which a report does for one of them, and only if it is asked. */
	GROUP_UNIT,
	GROUP_POD,
	GROUP_WORKLOAD,
	GROUP_NAMESPACE,
	N_GROUPINGS,
};

/* For report_options. NULL unless it adds up cgroups. */
cgroup_label_fn grouping_sum_by(enum grouping grouping);
/* Whether rows_init() can make these rows of the report. */
bool report_has_grouping(const struct report *report, enum grouping grouping);

struct row {
	const struct tally *tally;
	union {
		const struct thread_info *thread; /* for a process, any of its threads */
		const struct cgroup_account *cgroup;
		const struct cgroup_sum *sum;
		const struct cpu_figures *cpu;
	};
	uint32_t number;  /* of a CPU, or how many threads a process has */
	const char *host; /* of a thread or a process */
	uint64_t rank;    /* for rows_sort() */
};

/* It borrows from the report, and ends with rows_done(). */
struct rows {
	enum grouping grouping;
	struct row *list;
	size_t count;
	struct tally *sums;
	const struct overview *overview;
	bool several_hosts;
};

/* For --by. others names what else the command takes, each followed by a comma and a space. */
int grouping_option(const char *text, const char *others, enum grouping *ret);

int rows_init(struct rows *rows, const struct report *report, enum grouping grouping);
void rows_sort(struct rows *rows, enum sort_key key);
void rows_done(struct rows *rows);

static inline void rows_done_at_exit(struct rows *rows)
{
	rows_done(rows);
}

/* The short form fits in 80 columns. */
int rows_print(const struct rows *rows, size_t limit, bool in_full, FILE *out);
/* The key of such a list, and one row of it, which the caller puts. */
const char *rows_key(const struct rows *rows);
json_object *row_to_json(const struct rows *rows, size_t index);
