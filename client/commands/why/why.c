/* SPDX-License-Identifier: MIT */

#include <errno.h>
#include <string.h>

#include "base/log.h"
#include "base/text.h"
#include "client/commands/why/lines.h"
#include "client/commands/why/verdict.h"
#include "client/commands/why/waiting.h"
#include "client/input/query.h"
#include "client/output/findings-json.h"
#include "client/output/findings.h"
#include "client/output/stall-rows.h"

#define DEFAULT_WORST 3
#define DEFAULT_JSON_STALLS 10
#define MAX_WORST 1000

static int print_stall_table(const struct answer *answer, const struct stall_list *list,
			     size_t limit)
{
	fputs(list->count > 0 ? "\n" : "", stdout);
	return print_worst_stalls(list, limit ?: DEFAULT_WORST, has_several_hosts(answer->report),
				  stdout);
}

static bool has_only_waits(const struct stall_list *list)
{
	for (size_t i = 0; i < list->count; i++)
		if (list->stalls[i].kind != STALL_WAITING)
			return false;
	return true;
}

static int print_answer(const struct answer *answer, const char *verdict, size_t limit)
{
	enum verdict_kind kind = answer->verdict.kind;
	int r = 0;

	print_escaped(stdout, verdict);
	putchar('\n');
	print_stall_elsewhere(answer, stdout);
	putchar('\n');
	print_overview(answer->report, stdout);
	print_victim(answer, stdout);
	print_speed(answer, stdout);
	print_folded(answer->report, stdout);
	if (kind == VERDICT_UNKNOWN)
		r = print_stall_table(answer, &report_digest(answer->report)->doubtful, limit);
	else if (!has_only_waits(&answer->stalls))
		r = print_stall_table(answer, &answer->stalls, limit);
	if (r < 0 || kind == VERDICT_BLOCKED || kind == VERDICT_BUSY ||
	    answer->total.time[TIME_WAIT] == 0)
		return r;
	putchar('\n');
	return print_waiting(answer, limit);
}

static void print_cgroup_list(const char *key, const struct culprit_cgroup *cgroups, size_t count)
{
	print_json_list_start(key);
	for (size_t i = 0; i < count; i++)
		print_json_list_entry(i, culprit_cgroup_to_json(&cgroups[i]));
	print_json_list_end();
}

static void print_group_list(const struct answer *answer, size_t limit)
{
	size_t count = 0;

	print_json_list_start("culprit_groups");
	for (const struct culprit_group *group = answer->groups;
	     group < answer->groups + answer->n_groups && count < limit; group++) {
		json_object *entry;

		if (group->by == GROUPED_ALONE)
			continue;
		entry = json_object_new_object();
		json_set_text(entry, "name", thread_info_process_name(group->holder.thread));
		json_set(entry, "parent",
			 thread_to_json(group->by == GROUPED_BY_PARENT ? group->holder.thread
								       : NULL));
		json_set_cgroup(entry, group->holder.thread->id.cgroup);
		json_set_number(entry, "processes", group->n_processes);
		json_set_number(entry, "ns", group->holder.ns);
		print_json_list_entry(count++, entry);
	}
	print_json_list_end();
}

static void print_holder_list(const struct answer *answer, const char *key, bool threads,
			      size_t limit)
{
	size_t count = 0;

	print_json_list_start(key);
	for (size_t i = 0; i < answer->n_culprits && count < limit; i++)
		if (!answer->culprits[i].thread == !threads && answer->culprits[i].n_alike <= 1)
			print_json_list_entry(count++, holder_to_json(&answer->culprits[i]));
	print_json_list_end();
}

static void print_as_json(const struct answer *answer, const char *verdict, size_t limit)
{
	CLEANUP(json_object_put)
	json_object *head =
		answer_to_json(answer, verdict, limit < SIZE_MAX ? limit : DEFAULT_JSON_STALLS);

	print_json_start(head);
	print_holder_list(answer, "culprits", true, limit);
	print_holder_list(answer, "interrupts", false, limit);
	print_group_list(answer, limit);
	print_cgroup_list("culprit_cgroups", answer->cgroups, MIN(answer->n_cgroups, limit));
	print_cgroup_list("quotas", answer->quotas, MIN(answer->n_quotas, limit));
	print_json_list_start("victims");
	for (size_t i = 0; i < MIN(answer->victims.count, limit); i++)
		print_json_list_entry(i, row_to_json(&answer->victims, i));
	print_json_list_end();
	print_json_end();
}

/* Leaves both alone if there is no thread at all. */
static int find_worst_victim(struct query *query, struct thread_info **ret, char **ret_host)
{
	CLEANUP(report_free) struct report *report = NULL;
	const struct account *worst;
	int r = query_report(query, &(struct report_options){.without_blame = true}, &report);

	if (r < 0)
		return r;
	worst = worst_victim(report);
	if (!worst)
		return 0;
	if (worst->holder.host && !(*ret_host = strdup(worst->holder.host)))
		return log_no_memory();
	*ret = thread_info_ref(worst->holder.thread);
	return 0;
}

static int explain(struct query *query, bool json)
{
	CLEANUP(thread_info_unref) struct thread_info *victim = NULL;
	CLEANUP(free) char *host = NULL, *verdict = NULL;
	CLEANUP(report_free) struct report *report = NULL;
	CLEANUP(answer_done) struct answer answer = {};
	bool chooses_victim = !query->selector.criteria;
	int r = chooses_victim ? find_worst_victim(query, &victim, &host) : 0;

	r = r
		    ?: query_report(query,
				    &(struct report_options){
					    &query->selector, victim,
					    MIN(query->limit ?: DEFAULT_WORST, MAX_WORST), host,
					    .with_stalls = true},
				    &report);
	r = r ?: answer_init(&answer, report, chooses_victim);
	if (r < 0)
		return r;
	verdict = verdict_text(&answer);
	if (!verdict)
		return log_no_memory();
	if (!json)
		return print_answer(&answer, verdict, query->limit);
	print_as_json(&answer, verdict, query->limit ?: SIZE_MAX);
	return 0;
}

static int run(struct invocation *invocation)
{
	static const struct option options[] = {LIMIT_OPTION,      SOURCE_OPTION, WINDOW_OPTIONS,
						CLOCK_RATE_OPTION, WHO_OPTIONS,   COMMON_OPTIONS};
	CLEANUP(query_done) struct query query = {.summaries = SUMMARIES_IF_EXPIRED};
	int r;

	while ((r = next_option(invocation, ":h" WHO_SHORT_OPTIONS, options)) > 0)
		if (query_take_option(&query, r, optarg) < 0)
			return EXIT_USAGE;
	r = r < 0 ? EXIT_USAGE : query_open(&query, invocation, !query.selector.criteria);
	return r != EXIT_SUCCESS ? r : query_status(&query, explain(&query, invocation->json));
}

const struct command why_command = {
	.name = "why",
	.summary = "Explain why threads were slow, or the one that waited most, and name the cause",
	.arguments = "[OPTION...] [FILE...]",
	.help = QUERY_HELP "      --limit N|all         How many rows each list has\n" SOURCE_HELP,
	.run = run,
};
