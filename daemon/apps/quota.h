/* SPDX-License-Identifier: MIT */
#pragma once

/* How much each user's programs, and everybody's together, may make the daemon hold and do. */

#include <stdatomic.h>
#include <stdint.h>
#include <sys/queue.h>
#include <sys/types.h>

#include "base/macros.h"

/* All users together get this many times one user's share. */
#define SHARES 4

struct app_limits {
	uint64_t memory, rate; /* bytes, and bytes a second */
};

/* Bytes that come back at a steady rate. */
struct allowance {
	int64_t left;
	uint64_t time;
};

struct quota {
	LIST_ENTRY(quota) link;
	struct quotas *all;
	uid_t uid;
	size_t n_connections;
	atomic_size_t memory; /* which the thread that frees an event gives back */
	struct allowance work, marks;
	atomic_bool closing; /* see discard.h */
	int closing_fd;
};

/* Starts out as zeros, but for the limits. */
struct quotas {
	struct app_limits limits;
	LIST_HEAD(, quota) list;
	struct allowance work, marks;
	uint64_t memory; /* never less than the sum of theirs */
};

/* NULL if out of memory. It lasts while it has connections or memory. */
struct quota *quotas_get(struct quotas *quotas, uid_t uid, uint64_t now);
/* Renews the allowances, and forgets users who hold and owe nothing. */
void quotas_refresh(struct quotas *quotas, uint64_t now);
/* Once no event is left anywhere. */
void quotas_done(struct quotas *quotas);

/* Returns whether it fits. The caller gives it back through the quota's memory. */
bool quota_hold(struct quota *quota, size_t size);
bool quota_may_work(const struct quota *quota);
/* Work is paid for afterwards, and may leave a debt. */
void quota_charge(struct quota *quota, uint64_t bytes);
/* Marks go into every file whatever the categories, so they have a small allowance of their own. */
bool quota_take_mark(struct quota *quota, size_t size);
