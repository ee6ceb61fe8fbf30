/* SPDX-License-Identifier: MIT */

#include "client/commands/why/answer.h"

#include <errno.h>
#include <string.h>

#include "base/log.h"
#include "base/text.h"
#include "client/output/findings-json.h"
#include "client/output/findings.h"
#include "client/output/stall-rows.h"

static int compare_culprits(const void *a, const void *b)
{
	uint64_t first = ((const struct holder *)a)->ns, second = ((const struct holder *)b)->ns;

	return (first < second) - (first > second);
}

static int compare_cgroups(const void *a, const void *b)
{
	uint64_t first = ((const struct culprit_cgroup *)a)->ns,
		 second = ((const struct culprit_cgroup *)b)->ns;

	return (first < second) - (first > second);
}

/* Several cgroups can be under one quota. Returns how many quotas there are. */
static size_t sum_by_quota(const struct cgroup_account *cgroup, struct culprit_cgroup *quotas)
{
	size_t count = 0;

	for (; cgroup; cgroup = cgroup->next) {
		size_t i = 0;

		if (!cgroup->quota)
			continue;
		while (i < count && strcmp(quotas[i].info->path, cgroup->quota->path) != 0)
			i++;
		if (i == count)
			quotas[count++] = (struct culprit_cgroup){cgroup->quota};
		quotas[i].ns += cgroup->tally.causes[CAUSE_THROTTLED];
	}
	return count;
}

static int rank_culprits(struct answer *answer)
{
	const struct account *account, *accounts = report_accounts(answer->report);
	const struct cgroup_account *cgroup, *cgroups = report_cgroups(answer->report);
	size_t n_accounts = 1, n_cgroups = 1;

	for (account = accounts; account; account = account->next)
		n_accounts += account->holder.ns > 0;
	for (cgroup = cgroups; cgroup; cgroup = cgroup->next)
		n_cgroups++;
	answer->culprits = calloc(n_accounts, sizeof(*answer->culprits));
	answer->cgroups = calloc(n_cgroups, sizeof(*answer->cgroups));
	answer->quotas = calloc(n_cgroups, sizeof(*answer->quotas));
	if (!answer->culprits || !answer->cgroups || !answer->quotas)
		return -ENOMEM;

	for (account = accounts; account; account = account->next)
		if (account->holder.ns > 0)
			answer->culprits[answer->n_culprits++] = account->holder;
	for (cgroup = cgroups; cgroup; cgroup = cgroup->next)
		if (cgroup->blame > 0)
			answer->cgroups[answer->n_cgroups++] =
				(struct culprit_cgroup){cgroup->info, cgroup->blame};
	answer->n_quotas = sum_by_quota(cgroups, answer->quotas);
	for (size_t i = 0; i < answer->n_quotas; i++)
		answer->quota_ns += answer->quotas[i].ns;
	qsort(answer->quotas, answer->n_quotas, sizeof(*answer->quotas), compare_cgroups);
	qsort(answer->culprits, answer->n_culprits, sizeof(*answer->culprits), compare_culprits);
	qsort(answer->cgroups, answer->n_cgroups, sizeof(*answer->cgroups), compare_cgroups);
	return 0;
}

static int order_stalls(struct answer *answer)
{
	const struct stall_list *list = answer->verdict.list;

	answer->stalls.stalls = calloc(list->count + 1, sizeof(struct stall));
	if (!answer->stalls.stalls)
		return log_no_memory();
	for (int is_first_kind = 1; is_first_kind >= 0; is_first_kind--)
		for (size_t i = 0; i < list->count; i++)
			if (((enum verdict_kind)list->stalls[i].kind == answer->verdict.kind) ==
			    is_first_kind)
				answer->stalls.stalls[answer->stalls.count++] = list->stalls[i];
	return 0;
}

static bool names_all_victims(const struct answer *answer)
{
	const struct tally *total = &answer->total;
	uint64_t named = 0;

	for (size_t i = 0; i < answer->victims.count; i++)
		named += answer->victims.list[i].tally->time[TIME_RUN] +
			 answer->victims.list[i].tally->time[TIME_WAIT];
	return named >= total->time[TIME_RUN] + total->time[TIME_WAIT];
}

const struct account *worst_victim(const struct report *report)
{
	const struct account *worst = NULL;

	for (const struct account *at = report_accounts(report); at; at = at->next)
		if (at->selected &&
		    (!worst || at->tally.time[TIME_WAIT] > worst->tally.time[TIME_WAIT]))
			worst = at;
	return worst;
}

int answer_init(struct answer *answer, const struct report *report, bool chose_victim)
{
	int r;

	*answer = (struct answer){report, analysis_overview(report_analysis(report)), chose_victim};
	r = rows_init(&answer->victims, report, GROUP_THREAD);
	if (r < 0)
		return r;
	if (report_total(report, &answer->total) < 0 || rank_culprits(answer) < 0 ||
	    group_culprits(report, answer->culprits, answer->n_culprits, &answer->groups,
			   &answer->n_groups) < 0)
		return log_no_memory();
	answer->names_all_victims = names_all_victims(answer);
	answer->verdict = digest_verdict(report_digest(report), &answer->total, answer->overview);
	/* A summary may list a thread's stall, and yet have no row for it. */
	if (answer->verdict.kind == VERDICT_WAITING &&
	    report_unnamed_time(report).may_be_selected &&
	    answer->total.time[TIME_WAIT] < answer->verdict.stall->held)
		answer->verdict.kind = VERDICT_UNKNOWN;
	return order_stalls(answer);
}

void answer_done(struct answer *answer)
{
	rows_done(&answer->victims);
	tally_done(&answer->total);
	free(answer->stalls.stalls);
	free(answer->culprits);
	free(answer->groups);
	free(answer->cgroups);
	free(answer->quotas);
}

json_object *answer_to_json(const struct answer *answer, const char *text, size_t n_stalls)
{
	const struct digest *digest = report_digest(answer->report);
	const struct cpu_speed *speed = report_speed(answer->report);
	json_object *object = json_object_new_object(),
		    *candidates = stalls_to_json(&digest->serving, n_stalls);

	json_set_text(object, "verdict", verdict_names[answer->verdict.kind]);
	json_set_text(object, "summary", text);
	json_set(object, "stalls", stalls_to_json(&answer->stalls, n_stalls));
	for (size_t i = 0; i < MIN(digest->doubtful.count, n_stalls); i++)
		json_append(candidates, stall_to_json(&digest->doubtful.stalls[i]));
	json_set(object, "candidates", candidates);
	json_set_overview(object, answer->report);
	json_set_tally(object, &answer->total, answer->overview);
	json_set_number(object, "steal_ns", speed->stolen);
	json_set_number(object, "host_steal_ns", answer->overview->stolen);
	json_set(object, "frequency_khz",
		 speed->n_frequencies
			 ? json_object_new_uint64(speed->khz_sum / speed->n_frequencies)
			 : NULL);
	json_set(object, "worst_waits", worst_waits_to_json(answer->report));
	return object;
}

json_object *culprit_cgroup_to_json(const struct culprit_cgroup *cgroup)
{
	json_object *object = json_object_new_object();

	json_set_cgroup(object, cgroup->info);
	json_set_number(object, "ns", cgroup->ns);
	return object;
}

void print_host(const struct answer *answer, const char *host, FILE *out)
{
	if (!has_several_hosts(answer->report) || !host)
		return;
	fputs(" on ", out);
	print_escaped(out, host);
}
