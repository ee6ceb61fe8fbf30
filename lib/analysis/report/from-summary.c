/* SPDX-License-Identifier: MIT */

/* Adding a summary to a report, for the threads that it selects. */

#include <string.h>

#include "analysis/report/books.h"
#include "base/first-error.h"

struct known_account {
	uint32_t tid;
	struct account *account;
};

struct merger {
	struct report *report;
	const struct summary *summary;
	int error;
	bool by_thread; /* only threads' rows can answer */
	bool is_whole;  /* the one thread that can be selected has a row for all the time */
	struct id_table accounts; /* this host's */
	struct stall_totals notable, minor, nearby, listed;
};

static struct cgroup_account *cgroup_for(struct merger *merger, struct cgroup_info *info)
{
	struct cgroup_node *node = analysis_cgroup(merger->report->analysis, info);
	struct cgroup_account *cgroup = node ? cgroup_account_for(merger->report, node) : NULL;

	cgroup_node_unref(node);
	record_error(merger, cgroup ? 0 : -ENOMEM);
	return cgroup;
}

static void remember(struct merger *merger, struct account *account)
{
	struct known_account *entry =
		id_table_ensure(&merger->accounts, account->holder.thread->id.tid);

	record_error(merger, entry ? 0 : -ENOMEM);
	if (entry)
		entry->account = account;
}

static struct account *open_account(struct merger *merger, struct holder holder,
				    struct cgroup_account *cgroup)
{
	struct account *account;

	holder.ns = 0;
	holder.host = holder.thread ? current_host(merger->report) : NULL;
	account = add_account(merger->report, holder);
	record_error(merger, account ? 0 : -ENOMEM);
	if (!account)
		return NULL;
	account->is_settled = true;
	account->cgroup = cgroup;
	if (holder.thread && holder.n_alike == 0) {
		merger->report->n_exited++;
		remember(merger, account);
	}
	return account;
}

static struct account *interrupt_account(struct merger *merger, const struct holder *holder)
{
	for (struct account *at = merger->report->accounts; at; at = at->next)
		if (!at->holder.thread && at->holder.interrupt == holder->interrupt &&
		    at->holder.soft == holder->soft)
			return at;
	return open_account(merger, *holder, NULL);
}

/* NULL without memory. */
static struct account *account_for(struct merger *merger, const struct holder *holder)
{
	const struct thread_info *thread = holder->thread;
	const struct known_account *known =
		thread ? id_table_find(&merger->accounts, thread->id.tid) : NULL;
	struct cgroup_account *cgroup = thread ? cgroup_for(merger, thread->id.cgroup) : NULL;
	struct account **alike;

	if (!cgroup)
		return thread ? NULL : interrupt_account(merger, holder);
	if (holder->n_alike == 0)
		return known && known->account->holder.thread->id.start_time ==
					       thread->id.start_time
			       ? known->account
			       : open_account(merger, *holder, cgroup);
	alike = place_for_alike(cgroup, thread->name);
	if (!alike)
		return open_account(merger, *holder, cgroup);
	*alike = *alike ?: open_account(merger, *holder, cgroup);
	if (*alike)
		(*alike)->holder.n_alike = MAX((*alike)->holder.n_alike, holder->n_alike);
	return *alike;
}

static void blame_neighbour(struct merger *merger, struct cgroup_account *victim,
			    struct cgroup_account *culprit, uint64_t ns)
{
	if (!culprit || !culprit->info)
		return;
	culprit->blame += ns;
	culprit->blame_here += ns;
	record_error(merger, neighbours_add(&victim->neighbours, &merger->report->budget,
					    culprit->node->number, (int64_t)ns));
}

/* For the rows that the totals come from: cgroups', or else threads'. */
static void add_figures(struct merger *merger, const struct summary_row *row,
			struct cgroup_account *cgroup)
{
	struct digest *digest = &merger->report->digest;

	cgroup->selected = true;
	cgroup->blame += row->tally.causes[CAUSE_OWN];
	record_error(merger, tally_merge(cgroup->current, &row->tally));
	stall_totals_merge(&merger->notable, &row->notable);
	stall_totals_merge(&merger->minor, &row->minor);
	stall_totals_merge(&merger->nearby, &row->nearby);
	digest->longest_unlisted = MAX(digest->longest_unlisted, row->longest_unlisted);

	for (size_t i = 0; i < row->culprits.count; i++) {
		const struct holder *holder = &row->culprits.list[i].holder;
		struct account *culprit = account_for(merger, holder);

		if (!culprit)
			return;
		culprit->holder.ns += holder->ns;
		culprit->holder.realtime = holder->realtime;
		if (!holder->thread || holder->thread->id.kernel || !cgroup->info)
			continue;
		if (culprit->cgroup == cgroup)
			culprit->own_blame += holder->ns;
		else if (row->thread)
			blame_neighbour(merger, cgroup, culprit->cgroup, holder->ns);
	}
	for (size_t i = 0; i < row->neighbours.count; i++)
		blame_neighbour(merger, cgroup, cgroup_for(merger, row->neighbours.list[i].cgroup),
				row->neighbours.list[i].holder.ns);
}

static bool selects_one_thread(const struct report *report)
{
	const struct criterion *criterion =
		report->options.selector ? report->options.selector->criteria : NULL;

	return report->options.only || (criterion && criterion->kind == BY_TID && !criterion->next);
}

static void add_thread(struct merger *merger, const struct summary_row *row)
{
	struct account *account = account_for(merger, &(struct holder){row->thread});
	struct cgroup_account *cgroup = cgroup_for(merger, row->thread->id.cgroup);

	if (!account || !cgroup)
		return;
	account->selected = true;
	merger->is_whole |=
		selects_one_thread(merger->report) &&
		tally_active(&row->tally) + tally_sleep(&row->tally) +
				row->tally.time[TIME_UNKNOWN] >=
			merger->summary->overview.duration - merger->summary->overview.gap_time;
	record_error(merger, tally_merge(&account->tally, &row->tally));
	record_error(merger,
		     digest_name_thread(&merger->report->digest, row->thread, &row->notable));
	record_error(merger, digest_name_thread(&merger->report->digest, row->thread, &row->minor));
	if (merger->by_thread)
		add_figures(merger, row, cgroup);
}

/* After the threads. */
static void add_cgroup(struct merger *merger, const struct summary_row *row)
{
	struct report *report = merger->report;
	const struct selector *selector = report->options.selector;
	struct cgroup_account *cgroup = cgroup_for(merger, row->cgroup);

	if (!cgroup || (selector && !selector_matches_cgroup(selector, row->cgroup)))
		return;
	if (!merger->by_thread)
		add_figures(merger, row, cgroup);
	else if (cgroup->selected)
		report->digest.longest_unlisted =
			MAX(report->digest.longest_unlisted, row->longest_unnamed);
	if (cgroup->selected && !merger->is_whole) {
		report->unnamed.ns += row->unnamed;
		report->unnamed.may_be_selected |= merger->by_thread && row->unnamed > 0;
	}
	if (cgroup->current->causes[CAUSE_THROTTLED] > 0)
		quota_vote(&cgroup->quota, &cgroup->quota_lead, row->quota, row->quota_lead);
}

static void add_stall(struct merger *merger, struct stall stall)
{
	struct report *report = merger->report;
	struct cgroup_account *cgroup;

	stall.host = current_host(report);
	if (!is_selected(report, stall.thread)) {
		record_error(merger,
			     digest_add_other(&report->digest, &stall,
					      stall.caller && is_selected(report, stall.caller)));
		return;
	}
	if ((cgroup = cgroup_for(merger, stall.thread->id.cgroup)))
		cgroup->selected = true;
	if (stall.held >= NOTABLE_STALL && !stall.is_doubtful)
		stall_totals_add(&merger->listed, &stall);
	record_error(merger, digest_list(&report->digest, &stall));
}

static void add_wait(struct report *report, const struct wait_record *wait)
{
	struct wait_record *place =
		is_selected(report, wait->thread) ? place_for_wait(report, wait->length) : NULL;

	if (!place)
		return;
	*place = wait_record_copy(wait);
	place->host = current_host(report);
}

static void add_stall_totals(struct merger *merger)
{
	struct digest *digest = &merger->report->digest;

	/* A stall may be listed though its thread has no row. */
	stall_totals_raise(&merger->notable, &merger->listed);
	/* What went on around the window is an answer only if nothing stands out within it. */
	if (digest->notable.count == 0)
		stall_totals_merge(&merger->minor, &merger->nearby);
	digest_add_totals(digest, &merger->notable, &merger->minor);
}

int add_summary(struct report *report, const struct summary *summary)
{
	const struct selector *selector = report->options.selector;
	struct merger merger = {report, summary, 0,
				report->options.only ||
					(selector && selector_names_threads(selector)),
				.accounts = ID_TABLE(struct known_account)};

	analysis_add_summarized(report->analysis, &summary->overview);
	for (struct account *at = report->accounts; at; at = at->next)
		if (at->holder.thread && at->holder.n_alike == 0 &&
		    at->holder.host == current_host(report))
			remember(&merger, at);

	for (size_t i = 0; i < summary->threads.count; i++)
		if (is_selected(report, summary->threads.list[i]->thread))
			add_thread(&merger, summary->threads.list[i]);
	for (size_t i = 0; i < summary->n_stalls; i++)
		add_stall(&merger, summary->stalls[i]);
	for (size_t i = 0; i < summary->cgroups.count; i++)
		add_cgroup(&merger, summary->cgroups.list[i]);
	for (size_t i = 0; i < summary->n_waits; i++)
		add_wait(report, &summary->waits[i]);
	add_stall_totals(&merger);
	id_table_clear(&merger.accounts);
	return merger.error;
}

struct unnamed_time report_unnamed_time(const struct report *report)
{
	return report->unnamed;
}
