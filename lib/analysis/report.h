/* SPDX-License-Identifier: MIT */
#pragma once

/* The analysis, with an account kept of every thread and cgroup: its time, and its blame. */

#include "analysis/selector.h"
#include "analysis/spans.h"
#include "analysis/wait-record.h"

struct cgroup_account {
	struct cgroup_info *info; /* NULL if it is not known */
	bool selected;            /* whether any of its threads has been */
	struct tally tally;
	uint64_t blame; /* the selected threads' wait behind its own, kernel threads aside */
	struct cgroup_account *next;

	uint32_t number;
	struct cgroup_node *node;
	struct cast *cast;
};

/* Of a thread, or of an interrupt. */
struct account {
	struct holder holder; /* as it was last described; ns is its blame */
	bool selected;
	uint32_t n_actors;
	struct account *next;
	struct tally tally;
};

/* What kept the threads of one cgroup waiting. The culprit is NULL unless the cause is a cgroup. */
struct blame {
	const struct cgroup_account *victim, *culprit;
	enum cause cause;
	uint64_t ns;
};

struct report_options {
	const struct selector *selector;
	const struct thread_info *only; /* if not NULL, selects this very thread instead */
	size_t n_worst;                 /* how many of the longest waits to keep */
	bool without_threads; /* keeps no account of any, so that the dead take no memory */
	bool with_spans;      /* not with the above, nor with report_restart() */
};

struct report;

/* Borrows what the options point to. The caller frees *ret with report_free(), which takes NULL. */
int report_new(const struct report_options *options, struct report **ret);
void report_free(struct report *report);
DEFINE_CLEANUP(struct report *, report_free)

/* The events go to this. */
struct analysis *report_analysis(const struct report *report);
/* After analysis_checkpoint(): sets every figure to nothing, and forgets those who are gone. */
void report_restart(struct report *report);

/* Lists, in no order. */
const struct account *report_accounts(const struct report *report);
const struct cgroup_account *report_cgroups(const struct report *report);
/* NULL unless they were asked for. */
const struct spans *report_spans(const struct report *report);
/* The sum of all selected threads. The caller ends *ret with tally_done(), whatever the result. */
int report_total(const struct report *report, struct tally *ret);
/* Longest first. They stay the report's. */
const struct wait_record *report_worst_waits(const struct report *report, size_t *ret_count);
/* Largest first; they add up to the wait. The caller frees *ret. */
int report_blame(const struct report *report, struct blame **ret, size_t *ret_count);
