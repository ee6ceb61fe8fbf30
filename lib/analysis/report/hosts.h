/* SPDX-License-Identifier: MIT */
#pragma once

/* Each host's part of a report. */

#include "analysis/analysis.h"

struct host_account {
	char *name; /* NULL if it is not known */
	unsigned cpus;
	uint64_t duration, gap_time, lost;
	struct load_figures load; /* only the CPUs' time, and their busy time */
	struct tally tally;

	/* The cgroup that kept other cgroups waiting longest, which is the report's; or NULL. */
	const struct cgroup_info *culprit;
	uint64_t culprit_ns;
	struct host_account *next;
};

/* Where something has run. It starts out as zeros. The worst has the highest 99th percentile. */
struct host_spread {
	unsigned count;
	const struct host_account *worst;
	uint64_t worst_p99;
};

void host_spread_add(struct host_spread *spread, const struct host_account *host,
		     const struct tally *there);

/* Puts the host whose stream begins at the head of the list. */
int host_account_begin(struct host_account **list, const struct overview *overview);
/* Fills in what the overview has gained since then. */
void host_account_end(struct host_account *host, const struct overview *overview);
void host_accounts_free(struct host_account *list);
