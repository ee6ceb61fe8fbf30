/* SPDX-License-Identifier: MIT */
#pragma once

/* The observer that keeps an account of every thread and cgroup: its time, and its blame. */

#include "analysis/report/hosts.h"
#include "analysis/report/intervals.h"
#include "analysis/report/neighbours.h"
#include "analysis/report/spans.h"
#include "analysis/report/sums.h"
#include "analysis/selector.h"
#include "analysis/stalls/digest.h"
#include "analysis/summary/summary.h"

#define MAX_FOLDED_NAMES 8
#define DEFAULT_MAX_EXITED 20000

struct cgroup_account {
	struct neighbours neighbours; /* see blame.h */
	uint64_t blame;      /* the selected threads' wait behind its own, kernel threads aside */
	uint64_t blame_here; /* on the host that is being read, and from other cgroups alone */
	uint64_t worst_wait, worst_wall_start; /* its longest, even if that is partial */
	struct tally *current;                 /* tally, or with hosts tally_here */

	struct cgroup_info *info; /* NULL if it is not known */
	bool has_run;             /* whether any of its threads has, selected or not */
	bool selected;            /* whether any of its threads has been */
	struct tally tally;
	uint64_t blocked[N_REASONS]; /* see report_add_stall() */
	struct cgroup_info *quota;   /* whose quota has throttled it most, or NULL */
	uint64_t quota_lead;         /* over any others */
	struct cgroup_account *next;

	/* Only with hosts. */
	struct host_spread hosts;
	struct tally tally_here;

	struct cgroup_node *node;
	struct account *folded[MAX_FOLDED_NAMES];
};

/* Of a thread or an interrupt; or with holder.n_alike, only the blame of many that have exited. */
struct account {
	bool is_settled; /* otherwise its cgroup has yet to get its tally */
	bool selected, has_run;
	uint32_t n_actors;
	struct tally tally;
	struct holder holder; /* as it was last described; ns is its blame */
	uint64_t own_blame;   /* the part of that from its own cgroup's threads */
	struct cgroup_account *cgroup;
	struct notes *notes; /* for a summary */
	struct account *next;
};

struct report_options {
	const struct selector *selector;
	const struct thread_info *only; /* if not NULL, selects this very thread instead */
	size_t n_worst;                 /* how many of the longest waits to keep */
	const char *only_host;          /* where that thread is, if it is known */
	bool with_hosts;                /* for files: cgroups are complete only at their end */
	bool without_threads; /* keeps no account of any, so that those that exit take no memory */
	bool without_blame;
	bool with_stalls;        /* for report_digest() */
	bool with_cpus;          /* for report_cpu() */
	bool with_spans;         /* not with the above, nor with report_restart() */
	uint64_t every;          /* for report_intervals(); it needs a selector, and with_stalls */
	cgroup_label_fn sum_by;  /* for report_sums() */
	bool for_summary;        /* selects every thread; see report_gather() */
	size_t max_exited;       /* how many threads keep their accounts after they exit; 0 for the
				    default */
	uint32_t max_neighbours; /* that a cgroup tells apart; 0 for as many as there is room for */
	/* With hosts: a list of what to add to each, as its stream ends. */
	struct summary *summaries;
	/* To observe, or NULL for one of its own. It takes only one report, whose end stops it. */
	struct analysis *analysis;
};

/* What the selected threads got of the CPUs that they ran on. Summaries lack it. */
struct cpu_speed {
	uint64_t stolen;
	uint64_t khz_sum, n_frequencies;
};

struct report;

/* Borrows what the options point to. The caller frees *ret with report_free(), which takes NULL. */
int report_new(const struct report_options *options, struct report **ret);
void report_free(struct report *report);
DEFINE_CLEANUP(struct report *, report_free)

const struct report_options *report_options_of(const struct report *report);
/* The events go to this. */
struct analysis *report_analysis(const struct report *report);
/* analysis_checkpoint(), after which the digest also has the stalls that go on. */
int report_checkpoint(struct report *report);
/* The rest of report_checkpoint(), for one who has had the analysis's checkpoint. */
int report_settle(struct report *report);
/* For a stall that the report's owner has found in the same analysis. */
void report_add_stall(struct report *report, const struct actor *actor, const struct stall *stall);
/* After a checkpoint, and before a restart: adds all since the last to the summary that is open. */
int report_gather(struct report *report);
/* Opens the next. The caller gives *ret its header and its extent, and frees it. */
int report_take_summary(struct report *report, struct summary **ret);
/* After a checkpoint: sets every figure to nothing, and forgets those who are gone. */
void report_restart(struct report *report);

/* What follows is complete after the end of a stream, or a checkpoint. */

/* How many selected threads have exited and lost their accounts. Their cgroups' still hold them. */
uint64_t report_folded_threads(const struct report *report);
/* The run and the wait, in the selected threads' cgroups, that summaries put down to no thread. */
struct unnamed_time {
	uint64_t ns;
	bool may_be_selected; /* and so be missing from the totals */
};
struct unnamed_time report_unnamed_time(const struct report *report);
/* Lists, in no order. */
const struct account *report_accounts(const struct report *report);
const struct cgroup_account *report_cgroups(const struct report *report);
/* What the selected threads did on that CPU. A migration counts where it arrives. */
const struct tally *report_cpu(const struct report *report, unsigned cpu);
/* These four are NULL unless they were asked for. */
const struct cgroup_sum *report_sums(const struct report *report);
const struct host_account *report_hosts(const struct report *report);
const struct spans *report_spans(const struct report *report);
struct intervals *report_intervals(const struct report *report);
const struct cpu_speed *report_speed(const struct report *report);
/* After the last event, or a checkpoint. It is empty unless it was asked for. */
const struct digest *report_digest(const struct report *report);
/* The sum of all selected threads. The caller ends *ret with tally_done(), whatever the result. */
int report_total(const struct report *report, struct tally *ret);
/* Longest first. They stay the report's. */
const struct wait_record *report_worst_waits(const struct report *report, size_t *ret_count);
