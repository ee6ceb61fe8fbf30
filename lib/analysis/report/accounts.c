/* SPDX-License-Identifier: MIT */

/* Opening, settling, folding and closing a report's accounts. */

#include <string.h>

#include "analysis/report/books.h"
#include "base/first-error.h"

bool is_selected(const struct report *report, const struct thread_info *info)
{
	const struct thread_info *only = report->options.only;
	const char *only_host = report->options.only_host;

	if (only_host && strcmp(only_host, current_host(report) ?: "") != 0)
		return false;

	if (only)
		return info->id.tid == only->id.tid && thread_info_continues(info, only);
	return !report->options.selector || selector_matches(report->options.selector, info);
}

struct cgroup_account *cgroup_account_for(struct report *report, struct cgroup_node *node)
{
	struct cgroup_account *cgroup = node->userdata[report->index];

	if (cgroup)
		cgroup->info = node->info;
	if (cgroup || !(cgroup = malloc(sizeof(*cgroup))))
		return cgroup;
	*cgroup =
		(struct cgroup_account){.info = node->info, .next = report->cgroups, .node = node};
	cgroup->current = report->options.with_hosts ? &cgroup->tally_here : &cgroup->tally;
	report->cgroups = node->userdata[report->index] = cgroup;
	report->n_cgroups++;
	node->references++;
	return cgroup;
}

int number_cgroups(const struct report *report, struct id_table *ret)
{
	*ret = ID_TABLE(struct numbered_cgroup);
	for (const struct cgroup_account *at = report->cgroups; at; at = at->next) {
		struct numbered_cgroup *entry =
			at->info ? id_table_ensure(ret, at->node->number) : NULL;

		if (entry)
			entry->account = at;
		else if (at->info)
			return -ENOMEM;
	}
	return 0;
}

struct account *add_account(struct report *report, struct holder holder)
{
	struct account *account = malloc(sizeof(*account));

	if (!account)
		return NULL;
	*account = (struct account){.holder = holder, .next = report->accounts};
	thread_info_ref(holder.thread);
	return report->accounts = account;
}

static void drop_account(struct account **link)
{
	struct account *account = *link;

	*link = account->next;
	tally_done(&account->tally);
	thread_info_unref(account->holder.thread);
	free(account);
}

struct wait_record *place_for_wait(struct report *report, uint64_t length)
{
	size_t at;

	if (length == 0 || report->options.n_worst == 0)
		return NULL;
	if (report->n_worst == report->options.n_worst) {
		if (likely(length <= report->worst[report->n_worst - 1].length))
			return NULL;
		wait_record_done(&report->worst[--report->n_worst]);
	}
	for (at = report->n_worst++; at > 0 && report->worst[at - 1].length < length; at--)
		report->worst[at] = report->worst[at - 1];
	return &report->worst[at];
}

void add_pending_waits(struct report *report)
{
	record_error(report, histograms_add(report->waits, report->n_waits));
	report->n_waits = 0;
}

void add_pending_charges(struct report *report)
{
	const struct pending_charge *end = report->charges + report->n_charges;

	for (const struct pending_charge *at = report->charges; at < end; at++)
		__builtin_prefetch(neighbours_bucket(at->table, at->charge.cgroup), 1);
	for (const struct pending_charge *at = report->charges; at < end; at++)
		record_error(report, neighbours_add(at->table, &report->budget, at->charge.cgroup,
						    at->charge.ns));
	report->n_charges = 0;
}

void settle_account(struct report *report, struct account *account)
{
	if (account->is_settled || !account->cgroup)
		return;
	add_pending_waits(report);
	record_error(report, tally_merge(account->cgroup->current, &account->tally));
	account->is_settled = true;
}

void settle_accounts(struct report *report)
{
	add_pending_waits(report);
	add_pending_charges(report);
	for (struct account *account = report->accounts; account; account = account->next)
		settle_account(report, account);
}

static bool may_fold(const struct account *account)
{
	return account->n_actors == 0 && account->holder.thread && account->holder.n_alike == 0;
}

uint64_t account_weight(const struct account *account)
{
	return account->holder.ns + account->tally.time[TIME_WAIT] +
	       account->tally.time[TIME_RUN] / RUN_DISCOUNT +
	       notes_stalled_time(account->notes) * STALL_WEIGHT;
}

static int compare_weights(const void *a, const void *b)
{
	return COMPARE(*(const uint64_t *)a, *(const uint64_t *)b);
}

struct account **place_for_alike(struct cgroup_account *cgroup, const char *name)
{
	for (struct account **at = cgroup->folded; at < cgroup->folded + MAX_FOLDED_NAMES; at++)
		if (!*at || strcmp((*at)->holder.thread->name, name) == 0)
			return at;
	return NULL;
}

/*
 * Many short lives can be the main culprit between them, so their blame stays, by name. Returns
 * whether this account has become the one for its name.
 */
static bool fold_blame(struct account *account)
{
	struct account **alike = place_for_alike(account->cgroup, account->holder.thread->name);

	if (account->holder.ns == 0 || !alike)
		return false;
	if (!*alike) {
		tally_done(&account->tally);
		account->selected = false;
		account->holder.n_alike = 1;
		*alike = account;
		return true;
	}
	(*alike)->holder.n_alike++;
	(*alike)->holder.ns += account->holder.ns;
	(*alike)->own_blame += account->own_blame;
	if ((*alike)->holder.host != account->holder.host)
		(*alike)->holder.host = NULL;
	return false;
}

void fold_accounts(struct report *report)
{
	CLEANUP(free) uint64_t *weights = NULL;
	size_t count = 0, to_fold;
	uint64_t limit;

	if (likely(report->n_exited <= report->options.max_exited))
		return;
	weights = calloc(report->n_exited, sizeof(*weights));
	record_error(report, weights ? 0 : -ENOMEM);
	if (!weights)
		return;
	for (const struct account *at = report->accounts; at && count < report->n_exited;
	     at = at->next)
		if (may_fold(at))
			weights[count++] = account_weight(at);
	qsort(weights, count, sizeof(*weights), compare_weights);
	to_fold = count - report->options.max_exited / 2;
	limit = weights[to_fold - 1];

	add_pending_waits(report);
	for (struct account **link = &report->accounts, *account;
	     to_fold > 0 && (account = *link);) {
		if (!may_fold(account) || account_weight(account) > limit) {
			link = &account->next;
			continue;
		}
		to_fold--;
		report->n_exited--;
		settle_account(report, account);
		record_error(report, gather_notes(report, account));
		notes_free(TAKE(account->notes));
		report->n_folded += account->selected && !tally_is_blank(&account->tally);
		if (fold_blame(account))
			link = &account->next;
		else
			drop_account(link);
	}
}

static void restart_cgroups(struct report *report)
{
	for (struct cgroup_account **link = &report->cgroups, *cgroup; (cgroup = *link);) {
		tally_done(&cgroup->tally);
		tally_done(&cgroup->tally_here);
		neighbours_done(&cgroup->neighbours, &report->budget);
		cgroup->blame = cgroup->worst_wait = cgroup->quota_lead = 0;
		memset(cgroup->blocked, 0, sizeof(cgroup->blocked));
		memset(cgroup->folded, 0, sizeof(cgroup->folded));
		cgroup_info_unref(TAKE(cgroup->quota));
		if (cgroup->node->references > 1) {
			link = &cgroup->next;
			continue;
		}
		*link = cgroup->next;
		cgroup_node_unref(cgroup->node);
		free(cgroup);
		report->n_cgroups--;
	}
}

void restart_accounts(struct report *report)
{
	report->n_waits = report->n_charges = report->n_exited = 0;
	report->n_folded = 0;
	tally_done(&report->everybody.tally);
	for (struct account **link = &report->accounts, *account; (account = *link);) {
		tally_done(&account->tally);
		account->holder.ns = account->own_blame = 0;
		account->is_settled = false;
		notes_free(TAKE(account->notes));
		if (account->n_actors > 0)
			link = &account->next;
		else
			drop_account(link);
	}
	restart_cgroups(report);
}
