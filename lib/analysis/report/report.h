/* SPDX-License-Identifier: MIT */
#pragma once

/* The observer that keeps an account of every thread and cgroup: its time, and its blame. */

#include "analysis/report/hosts.h"
#include "analysis/report/spans.h"
#include "analysis/selector.h"
#include "analysis/stalls/digest.h"
#include "analysis/wait-record.h"

struct cgroup_account {
	struct cgroup_info *info; /* NULL if it is not known */
	bool selected;            /* whether any of its threads has been */
	struct tally tally;
	uint64_t blame; /* the selected threads' wait behind its own, kernel threads aside */
	uint64_t worst_wait, worst_wall_start; /* its longest, even if that is partial */
	uint64_t blocked[N_REASONS];           /* see report_add_stall() */
	struct cgroup_info *quota;             /* whose quota has throttled it most, or NULL */
	uint64_t quota_lead;                   /* over any others */
	struct cgroup_account *next;

	/* Only with hosts. The worst has the highest 99th percentile. */
	unsigned n_hosts;
	const struct host_account *worst_host;
	uint64_t worst_host_p99;

	/* On the host that is being read. */
	struct tally tally_here;
	uint64_t blame_here; /* from other cgroups alone */

	struct tally *current; /* whichever of the two is being added to */
	uint32_t number;
	struct cgroup_node *node;
};

/* Of a thread, or of an interrupt. */
struct account {
	struct holder holder; /* as it was last described; ns is its blame */
	uint64_t own_blame;   /* the part of that from its own cgroup's threads */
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
	const char *only_host;          /* where that thread is, if it is known */
	bool with_hosts;                /* for files: cgroups are complete only at their end */
	bool without_threads; /* keeps no account of any, so that those that exit take no memory */
	bool without_blame;
	bool with_stalls; /* for report_digest() */
	bool with_cpus;   /* for report_cpu() */
	bool with_spans;  /* not with the above, nor with report_restart() */
	/* To observe, or NULL for one of its own. It takes only one report, whose end stops it. */
	struct analysis *analysis;
};

struct report;

/* Borrows what the options point to. The caller frees *ret with report_free(), which takes NULL. */
int report_new(const struct report_options *options, struct report **ret);
void report_free(struct report *report);
DEFINE_CLEANUP(struct report *, report_free)

/* The events go to this. */
struct analysis *report_analysis(const struct report *report);
/* analysis_checkpoint(), after which the digest also has the stalls that go on. */
int report_checkpoint(struct report *report);
/* For a stall that the report's owner has found in the same analysis. */
void report_add_stall(const struct report *report, const struct actor *actor,
		      const struct stall *stall);
/* After a checkpoint: sets every figure to nothing, and forgets those who are gone. */
void report_restart(struct report *report);

/* Lists, in no order. */
const struct account *report_accounts(const struct report *report);
const struct cgroup_account *report_cgroups(const struct report *report);
/* What the selected threads did on that CPU. A migration counts where it arrives. */
const struct tally *report_cpu(const struct report *report, unsigned cpu);
/* These two are NULL unless they were asked for. */
const struct host_account *report_hosts(const struct report *report);
const struct spans *report_spans(const struct report *report);
/* After the last event, or a checkpoint. It is empty unless it was asked for. */
const struct digest *report_digest(const struct report *report);
/* The sum of all selected threads. The caller ends *ret with tally_done(), whatever the result. */
int report_total(const struct report *report, struct tally *ret);
/* Longest first. They stay the report's. */
const struct wait_record *report_worst_waits(const struct report *report, size_t *ret_count);
/* Largest first; they add up to the wait. The caller frees *ret. */
int report_blame(const struct report *report, struct blame **ret, size_t *ret_count);
