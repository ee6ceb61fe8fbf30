/* SPDX-License-Identifier: MIT */
#pragma once

/* The sums of the cgroups that share a unit, a pod, a workload or a namespace. */

#include "analysis/cgroup-label.h"
#include "analysis/report/hosts.h"

struct cgroup_sum {
	char *name; /* empty for the cgroups that are in none */
	struct tally tally, tally_here;
	struct host_spread hosts;
	struct cgroup_sum *next;
};

/* Starts out as zeros. */
struct cgroup_sums {
	struct cgroup_sum *list;
	void *tree;
};

/* These two fail only for lack of memory. What is added counts once its host has ended. */
int cgroup_sums_add(struct cgroup_sums *sums, struct label name, const struct tally *tally);
/* host may be NULL. */
int cgroup_sums_end_host(struct cgroup_sums *sums, const struct host_account *host);
/* Leaves it empty. */
void cgroup_sums_done(struct cgroup_sums *sums);
