/* SPDX-License-Identifier: MIT */
#pragma once

/* The inside of a report, for the files that keep and read its accounts. */

#include "analysis/report/report.h"
#include "analysis/stalls/finder.h"

#define MAX_PENDING 64

struct pending_charge {
	struct neighbours *table;
	struct charge charge;
};

struct report {
	struct report_options options;
	struct analysis *analysis;
	size_t index; /* among its observers */
	int error;

	struct account *accounts, everybody;
	size_t n_exited; /* of the accounts, those that could be folded */
	uint64_t n_folded;
	struct unnamed_time unnamed;
	struct cgroup_account *cgroups;
	size_t n_cgroups;
	struct neighbour_budget budget;
	struct host_account *hosts; /* the first is being read */
	struct cgroup_sums sums;
	struct spans *spans;
	struct intervals *intervals;
	struct finder *finder;
	struct digest digest;
	struct cpu_speed speed;
	struct summary *summary; /* the open one */

	/* These go to memory that is seldom in the cache, and so are added in batches. */
	size_t n_waits, n_charges;
	struct histogram_entry waits[MAX_PENDING];
	struct pending_charge charges[MAX_PENDING];

	struct tally cpus[MAX_CPUS];
	size_t n_worst;
	struct wait_record worst[];
};

static inline const char *current_host(const struct report *report)
{
	return report->hosts ? report->hosts->name : NULL;
}

/* Negative blame may correct time from before the figures were restarted, so stop at zero. */
static inline void add_blame(uint64_t *sum, int64_t ns)
{
	*sum = MAX((int64_t)(*sum + ns), 0);
}

/* accounts.c */

bool is_selected(const struct report *report, const struct thread_info *info);
/* These two give NULL without memory. */
struct cgroup_account *cgroup_account_for(struct report *report, struct cgroup_node *node);
struct account *add_account(struct report *report, struct holder holder);
/* Makes a place in the list of the worst waits. NULL if it is too short for one. */
struct wait_record *place_for_wait(struct report *report, uint64_t length);

/* The cgroup's account for exited threads of that name, which may be NULL; or NULL if it has too
 * many. */
struct account **place_for_alike(struct cgroup_account *cgroup, const char *name);
/* How much a thread matters. */
uint64_t account_weight(const struct account *account);

struct numbered_cgroup {
	uint32_t number;
	const struct cgroup_account *account;
};

/* Makes a table of those, which the caller clears whatever the result. */
int number_cgroups(const struct report *report, struct id_table *ret);

void add_pending_waits(struct report *report);
void add_pending_charges(struct report *report);
/* Gives a cgroup what its thread has gathered. From then on, time goes to both. */
void settle_account(struct report *report, struct account *account);
void settle_accounts(struct report *report);
/* Once there are too many accounts of threads that have exited, gives up the least half. */
void fold_accounts(struct report *report);
void restart_accounts(struct report *report);

/* to-summary.c */
void note_wait(struct report *report, struct account *account, const struct wait *wait,
	       bool is_cgroups_worst);
void note_stall(struct report *report, struct account *account, const struct stall *stall);
int gather_notes(struct report *report, const struct account *account);
/* These two accept NULL. The first is that of notable stalls other than waits. */
uint64_t notes_stalled_time(const struct notes *notes);
void notes_free(struct notes *notes);

/* from-summary.c */
int add_summary(struct report *report, const struct summary *summary);

/* speed.c has these two of the observer's functions. */
int add_steal(void *userdata, const struct actor_view *view, uint64_t now, uint64_t ns);
int add_frequency(void *userdata, const struct actor_view *view, uint64_t khz);
