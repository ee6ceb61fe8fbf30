/* SPDX-License-Identifier: MIT */

#include <errno.h>
#include <string.h>

#include "analysis/label.h"
#include "base/log.h"
#include "base/text.h"
#include "client/input/query.h"
#include "client/output/findings-json.h"
#include "client/output/findings.h"
#include "client/output/rows.h"
#include "client/output/table.h"
#include "model/categories.h"

#define DEFAULT_ROWS 5
#define DEFAULT_WORST 3
#define MAX_WORST 1000

struct culprit_cgroup {
	const struct cgroup_info *info;
	uint64_t ns;
};

struct answer {
	const struct report *report;
	const struct overview *overview;
	bool chose_victim;
	struct rows victims;
	struct tally total;
	/* Largest first. */
	struct holder *culprits;
	struct culprit_cgroup *cgroups;
	size_t n_culprits, n_cgroups;
};

static void answer_done_at_exit(struct answer *answer)
{
	rows_done(&answer->victims);
	tally_done(&answer->total);
	free(answer->culprits);
	free(answer->cgroups);
}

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
	if (!answer->culprits || !answer->cgroups)
		return -ENOMEM;

	for (account = accounts; account; account = account->next)
		if (account->holder.ns > 0)
			answer->culprits[answer->n_culprits++] = account->holder;
	for (cgroup = cgroups; cgroup; cgroup = cgroup->next)
		if (cgroup->blame > 0)
			answer->cgroups[answer->n_cgroups++] =
				(struct culprit_cgroup){cgroup->info, cgroup->blame};
	qsort(answer->culprits, answer->n_culprits, sizeof(*answer->culprits), compare_culprits);
	qsort(answer->cgroups, answer->n_cgroups, sizeof(*answer->cgroups), compare_cgroups);
	return 0;
}

/* Nothing unless there is more than one. */
static void print_host(const struct report *report, const char *host)
{
	if (!has_several_hosts(report) || !host)
		return;
	fputs(" on ", stdout);
	print_escaped(stdout, host);
}

static void print_victim(const struct answer *answer)
{
	const struct rows *victims = &answer->victims;

	if (victims->count == 1) {
		fputs(answer->chose_victim ? "The worst victim, " : "", stdout);
		print_escaped(stdout, thread_label(victims->list[0].thread).text);
		if (cgroup_label(victims->list[0].thread->id.cgroup).text[0]) {
			fputs(" in ", stdout);
			print_escaped(stdout,
				      cgroup_label(victims->list[0].thread->id.cgroup).text);
		}
		print_host(answer->report, victims->list[0].host);
		fputs(answer->chose_victim ? "," : "", stdout);
	} else {
		printf("%s threads", format_count(victims->count).text);
	}
	printf(" waited %s and ran %s.\n", format_duration(answer->total.time[TIME_WAIT]).text,
	       format_duration(answer->total.time[TIME_RUN]).text);
	print_percentiles(&answer->total, stdout);
	puts(".");
}

static int print_causes(const struct answer *answer)
{
	static const char *const meanings[N_CAUSES] = {
		[CAUSE_THROTTLED] = "its cgroup, or one above it, was out of CPU quota",
		[CAUSE_IRQ] = "its CPU served interrupts",
		[CAUSE_IDLE] = "its CPU was idle, or leaving idle",
		[CAUSE_KERNEL] = "its CPU ran a kernel thread",
		[CAUSE_UNKNOWN] = "its CPU ran another thread, and their cgroups are not known",
		[CAUSE_OWN] = "its CPU ran another thread of the same cgroup",
		[CAUSE_NEIGHBOUR] = "its CPU ran a thread of another cgroup",
	};
	struct table table = table_new("CAUSE|>WAIT|>SHARE|");
	uint64_t wait = answer->total.time[TIME_WAIT];
	struct tally left = answer->total;
	int r;

	for (enum cause cause; left.causes[cause = main_cause(left.causes)] > 0;
	     left.causes[cause] = 0) {
		table_add(&table, "%s", cause_names[cause]);
		table_add_duration(&table, left.causes[cause]);
		table_add(&table, "%s", format_share(left.causes[cause], wait).text);
		table_add(&table, "%s", meanings[cause]);
	}
	r = table_finish(&table, stdout);
	printf("Another CPU was idle for %s of the wait (%s).\n",
	       format_duration(answer->total.idle_elsewhere).text,
	       format_share(answer->total.idle_elsewhere, wait).text);
	if (!(answer->overview->categories & CATEGORY_IRQ))
		puts("Interrupts were not recorded, so they count for whatever they interrupted.");
	print_caveats(answer->overview, stdout);
	return r;
}

static int print_culprits(const struct answer *answer, size_t limit)
{
	bool with_host = has_several_hosts(answer->report);
	struct table threads = table_new(with_host ? "CULPRIT|>WAIT|>SHARE|CGROUP|HOST"
						   : "CULPRIT|>WAIT|>SHARE|CGROUP");
	struct table cgroups = table_new("CULPRIT CGROUP|>WAIT|>SHARE");
	uint64_t wait = answer->total.time[TIME_WAIT];
	int r;

	for (size_t i = 0; i < MIN(answer->n_culprits, limit); i++) {
		const struct holder *culprit = &answer->culprits[i];

		table_add(&threads, "%s", holder_label(culprit).text);
		table_add_duration(&threads, culprit->ns);
		table_add(&threads, "%s", format_share(culprit->ns, wait).text);
		table_add(&threads, "%s",
			  !culprit->thread ? ""
			  : culprit->thread->id.kernel
				  ? "(kernel)"
				  : cgroup_label(culprit->thread->id.cgroup).text);
		if (with_host)
			table_add(&threads, "%s", culprit->host ?: "");
	}
	for (size_t i = 0; i < MIN(answer->n_cgroups, limit); i++) {
		table_add(&cgroups, "%s", cgroup_label(answer->cgroups[i].info).text);
		table_add_duration(&cgroups, answer->cgroups[i].ns);
		table_add(&cgroups, "%s", format_share(answer->cgroups[i].ns, wait).text);
	}
	fputs(answer->n_culprits ? "\n" : "", stdout);
	r = table_finish(&threads, stdout);
	fputs(answer->n_cgroups ? "\n" : "", stdout);
	return table_finish(&cgroups, stdout) ?: r;
}

static void print_beginning(const struct wait_record *wait)
{
	if (wait->preempted) {
		fputs(", preempted", stdout);
	} else if (wait->waker) {
		fputs(", woken by ", stdout);
		print_escaped(stdout, thread_label(wait->waker).text);
	} else if (wait->waker_kind != WAKER_UNKNOWN) {
		printf(", woken by a %s", waker_kind_names[wait->waker_kind]);
	}
}

static void print_wait(const struct report *report, const struct wait_record *wait)
{
	static const enum cause faceless[] = {CAUSE_THROTTLED, CAUSE_IDLE};
	const char *separator = "";

	printf("%s  %s  ", format_wait_time(wait).text, format_wait_length(wait).text);
	print_escaped(stdout, thread_label(wait->thread).text);
	printf(" on CPU %u", wait->cpu);
	print_host(report, wait->host);
	print_beginning(wait);
	fputs("\n    meanwhile: ", stdout);
	for (size_t i = 0; i < ELEMENTS(faceless); i++)
		if (wait->causes[faceless[i]] > 0) {
			printf("%s%s %s", separator, cause_names[faceless[i]],
			       format_duration(wait->causes[faceless[i]]).text);
			separator = ", ";
		}
	for (size_t i = 0; i < wait->n_culprits; i++, separator = ", ") {
		fputs(separator, stdout);
		print_escaped(stdout, holder_label(&wait->culprits[i]).text);
		printf(" %s", format_duration(wait->culprits[i].ns).text);
	}
	putchar('\n');
}

static int print_answer(const struct answer *answer, size_t limit)
{
	size_t count;
	const struct wait_record *waits = report_worst_waits(answer->report, &count);
	int r;

	print_overview(answer->report, stdout);
	print_victim(answer);
	if (answer->total.time[TIME_WAIT] == 0)
		return 0;
	putchar('\n');
	r = print_causes(answer) ?: print_culprits(answer, limit ?: DEFAULT_ROWS);
	puts("\nWORST WAITS");
	for (size_t i = 0; i < count; i++)
		print_wait(answer->report, &waits[i]);
	return r;
}

static void print_holder_list(const struct answer *answer, const char *key, bool threads,
			      size_t limit)
{
	size_t count = 0;

	print_json_list_start(key);
	for (size_t i = 0; i < answer->n_culprits && count < limit; i++)
		if (!answer->culprits[i].thread == !threads)
			print_json_list_entry(count++, holder_to_json(&answer->culprits[i]));
	print_json_list_end();
}

static void print_as_json(const struct answer *answer, size_t limit)
{
	CLEANUP(json_object_put) json_object *head = json_object_new_object();

	json_set_overview(head, answer->report);
	json_set_tally(head, &answer->total, answer->overview);
	json_set(head, "worst_waits", worst_waits_to_json(answer->report));
	print_json_start(head);
	print_holder_list(answer, "culprits", true, limit);
	print_holder_list(answer, "interrupts", false, limit);

	print_json_list_start("culprit_cgroups");
	for (size_t i = 0; i < MIN(answer->n_cgroups, limit); i++) {
		json_object *entry = json_object_new_object();

		json_set_cgroup(entry, answer->cgroups[i].info);
		json_set_number(entry, "ns", answer->cgroups[i].ns);
		print_json_list_entry(i, entry);
	}
	print_json_list_end();
	print_json_list_start("victims");
	for (size_t i = 0; i < MIN(answer->victims.count, limit); i++)
		print_json_list_entry(i, row_to_json(&answer->victims, i));
	print_json_list_end();
	print_json_end();
}

/* Leaves both alone if there is no thread at all. */
static int find_worst_victim(const struct query *query, struct thread_info **ret, char **ret_host)
{
	CLEANUP(report_free) struct report *report = NULL;
	const struct account *worst = NULL;
	int r = query_report(query, &(struct report_options){.without_blame = true}, &report);

	if (r < 0)
		return r;
	for (const struct account *at = report_accounts(report); at; at = at->next)
		if (at->selected &&
		    (!worst || at->tally.time[TIME_WAIT] > worst->tally.time[TIME_WAIT]))
			worst = at;
	if (!worst)
		return 0;
	if (worst->holder.host && !(*ret_host = strdup(worst->holder.host)))
		return log_no_memory();
	*ret = thread_info_ref(worst->holder.thread);
	return 0;
}

static int explain(const struct query *query, bool json)
{
	CLEANUP(thread_info_unref) struct thread_info *victim = NULL;
	CLEANUP(free) char *host = NULL;
	CLEANUP(report_free) struct report *report = NULL;
	CLEANUP(answer_done) struct answer answer = {.chose_victim = !query->selector.criteria};
	int r = answer.chose_victim ? find_worst_victim(query, &victim, &host) : 0;

	r = r
		    ?: query_report(query,
				    &(struct report_options){
					    &query->selector, victim,
					    MIN(query->limit ?: DEFAULT_WORST, MAX_WORST), host},
				    &report);
	r = r ?: rows_init(&answer.victims, report, GROUP_THREAD);
	if (r < 0)
		return r;
	answer.report = report;
	answer.overview = analysis_overview(report_analysis(report));
	if (report_total(report, &answer.total) < 0 || rank_culprits(&answer) < 0)
		return log_no_memory();
	if (!json)
		return print_answer(&answer, query->limit);
	print_as_json(&answer, query->limit ?: SIZE_MAX);
	return 0;
}

static int run(struct invocation *invocation)
{
	static const struct option options[] = {LIMIT_OPTION, WINDOW_OPTIONS, WHO_OPTIONS,
						COMMON_OPTIONS};
	CLEANUP(query_done) struct query query = {};
	int r;

	while ((r = next_option(invocation, ":h", options)) > 0)
		if (query_take_option(&query, r, optarg) < 0)
			return EXIT_USAGE;
	r = r < 0 ? EXIT_USAGE : query_open(&query, invocation, !query.selector.criteria);
	return r != EXIT_SUCCESS ? r : query_status(&query, explain(&query, invocation->json));
}

const struct command why_command = {
	.name = "why",
	.summary = "Explain why threads waited, or the one that waited most, and name the culprits",
	.arguments = "[OPTION...] [FILE...]",
	.help = QUERY_HELP "      --limit N|all         How many rows each list has\n",
	.run = run,
};
