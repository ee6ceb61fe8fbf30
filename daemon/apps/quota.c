/* SPDX-License-Identifier: MIT */

#include "daemon/apps/quota.h"

#include "base/clock.h"
#include "base/units.h"

#define MARK_RATE ((int64_t)KIB)
#define MARK_BURST ((int64_t)(128 * KIB))

/* Returns whether it is full. */
static bool renew(struct allowance *allowance, int64_t rate, int64_t most, uint64_t now)
{
	unsigned __int128 earned = (unsigned __int128)(now - allowance->time) * rate / NS_PER_SEC;

	if (allowance->time == 0 || earned >= (uint64_t)(most - MIN(most, allowance->left)))
		*allowance = (struct allowance){most, now};
	else if (earned > 0)
		*allowance = (struct allowance){allowance->left + (int64_t)earned, now};
	return allowance->left == most;
}

static bool renew_user(struct quota *quota, uint64_t now)
{
	int64_t rate = (int64_t)quota->all->limits.rate;
	bool full = renew(&quota->work, rate, rate, now);

	return renew(&quota->marks, MARK_RATE, MARK_BURST, now) && full;
}

struct quota *quotas_get(struct quotas *quotas, uid_t uid, uint64_t now)
{
	struct quota *quota;

	LIST_FOREACH(quota, &quotas->list, link)
		if (quota->uid == uid)
			return quota;
	quota = calloc(1, sizeof(*quota));
	if (!quota)
		return NULL;
	quota->all = quotas;
	quota->uid = uid;
	renew_user(quota, now);
	LIST_INSERT_HEAD(&quotas->list, quota, link);
	return quota;
}

void quotas_refresh(struct quotas *quotas, uint64_t now)
{
	int64_t rate = (int64_t)quotas->limits.rate * SHARES;

	renew(&quotas->work, rate, rate, now);
	renew(&quotas->marks, MARK_RATE * SHARES, MARK_BURST * SHARES, now);
	quotas->memory = 0;
	for (struct quota *quota = LIST_FIRST(&quotas->list), *next; quota; quota = next) {
		size_t memory = quota->memory;

		next = LIST_NEXT(quota, link);
		quotas->memory += memory;
		if (renew_user(quota, now) && memory == 0 && quota->n_connections == 0 &&
		    !quota->closing) {
			LIST_REMOVE(quota, link);
			free(quota);
		}
	}
}

void quotas_done(struct quotas *quotas)
{
	for (struct quota *quota = LIST_FIRST(&quotas->list), *next; quota; quota = next) {
		next = LIST_NEXT(quota, link);
		if (!quota->closing)
			free(quota);
	}
	LIST_INIT(&quotas->list);
}

bool quota_hold(struct quota *quota, size_t size)
{
	struct quotas *all = quota->all;

	if (quota->memory + size > all->limits.memory ||
	    all->memory + size > all->limits.memory * SHARES)
		return false;
	quota->memory += size;
	all->memory += size;
	return true;
}

bool quota_may_work(const struct quota *quota)
{
	return quota->work.left > 0 && quota->all->work.left > 0;
}

void quota_charge(struct quota *quota, uint64_t bytes)
{
	/* A user who is in debt cannot run up everybody's. */
	if (quota->work.left > 0)
		quota->all->work.left -= (int64_t)bytes;
	quota->work.left =
		MAX(quota->work.left - (int64_t)bytes, -(int64_t)quota->all->limits.rate);
}

bool quota_take_mark(struct quota *quota, size_t size)
{
	if (quota->marks.left < (int64_t)size || quota->all->marks.left < (int64_t)size)
		return false;
	quota->marks.left -= (int64_t)size;
	quota->all->marks.left -= (int64_t)size;
	return true;
}
