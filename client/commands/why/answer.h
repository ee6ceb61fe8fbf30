/* SPDX-License-Identifier: MIT */
#pragma once

/* All that why has found out, however it is printed. */

#include "client/commands/why/groups.h"
#include "client/output/rows.h"

struct culprit_cgroup {
	const struct cgroup_info *info;
	uint64_t ns;
};

/* It borrows from the report. */
struct answer {
	const struct report *report;
	const struct overview *overview;
	bool chose_victim;
	struct rows victims;
	bool names_all_victims; /* the rows add up to the total, which a summary's need not */
	struct tally total;
	struct verdict verdict;
	struct stall_list stalls; /* the verdict's, with those of its kind first */
	/* Largest first. */
	struct holder *culprits;
	struct culprit_group *groups;
	struct culprit_cgroup *cgroups, *quotas;
	size_t n_culprits, n_groups, n_cgroups, n_quotas;
	uint64_t quota_ns; /* the sum of theirs */
};

/* Whether most of its throttling was by no cgroup's quota. */
static inline bool answer_is_out_of_budget(const struct answer *answer)
{
	return answer->quota_ns <= answer->total.causes[CAUSE_THROTTLED] / 2;
}

/* The thread that the answer is about when none is chosen. NULL if there is no thread at all. */
const struct account *worst_victim(const struct report *report);

/* It ends with answer_done(), whatever the result. A failure is logged. */
int answer_init(struct answer *answer, const struct report *report, bool chose_victim);
void answer_done(struct answer *answer);

static inline void answer_done_at_exit(struct answer *answer)
{
	answer_done(answer);
}

/* The verdict, which has that text, and the totals. The caller puts these. */
json_object *answer_to_json(const struct answer *answer, const char *text, size_t n_stalls);
json_object *culprit_cgroup_to_json(const struct culprit_cgroup *cgroup);

/* " on web-1", or nothing unless there are several hosts. */
void print_host(const struct answer *answer, const char *host, FILE *out);
