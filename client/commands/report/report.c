/* SPDX-License-Identifier: MIT */

#include <errno.h>

#include "base/arguments.h"
#include "base/log.h"
#include "client/commands/report/blame-rows.h"
#include "client/commands/report/host-rows.h"
#include "client/commands/report/interval-rows.h"
#include "client/commands/report/span-rows.h"
#include "client/input/query.h"
#include "client/output/findings-json.h"
#include "client/output/findings.h"
#include "client/output/rows.h"
#include "client/output/stall-rows.h"

/* These make the default view 24 lines. With stalls, each list gives up a row. */
#define SHORT_LIST 3
#define SHORT_ROWS 5
#define FULL_ROWS 20
#define DEFAULT_WORST 10
#define MAX_WORST 1000
/* JSON lists every thread, so it keeps more of those that have exited. */
#define JSON_MAX_EXITED 250000

enum {
	OPTION_BY = FIRST_OWN_OPTION,
	OPTION_EVERY,
};

/* What --by chooses. */
struct view {
	enum {
		VIEW_DEFAULT,
		VIEW_GROUPED,
		VIEW_HOSTS,
		VIEW_SPANS,
		VIEW_INTERVALS,
	} kind;
	enum grouping grouping;
};

static int view_option(const char *text, struct view *view)
{
	view->kind = strcmp(text, "host") == 0   ? VIEW_HOSTS
		     : strcmp(text, "span") == 0 ? VIEW_SPANS
						 : VIEW_GROUPED;
	return view->kind == VIEW_GROUPED ? grouping_option(text, "host, span, ", &view->grouping)
					  : 0;
}

static bool lists_threads(struct view view)
{
	return view.kind == VIEW_GROUPED
		       ? view.grouping == GROUP_THREAD || view.grouping == GROUP_PROCESS
		       : view.kind != VIEW_HOSTS && view.kind != VIEW_INTERVALS;
}

static int print_default_view(const struct report *report, const struct tally *total, size_t limit)
{
	const struct load_figures *load = &analysis_overview(report_analysis(report))->load;
	const struct stall_list *stalls = &report_digest(report)->notable;
	size_t list_rows = SHORT_LIST - (stalls->count > 0);
	CLEANUP(rows_done) struct rows rows = {};
	int r;

	if (analysis_overview(report_analysis(report))->is_partial) {
		putchar('\n');
		return rows_init(&rows, report, GROUP_THREAD)
			       ?: rows_print(&rows, limit ?: SHORT_ROWS, false, stdout);
	}
	printf("Idle while overloaded: %s wall time, %s per CPU, %s per thread.\n",
	       format_duration(load->wall).text, format_duration(load->per_cpu).text,
	       format_duration(load->per_thread).text);
	putchar('\n');
	r = has_several_hosts(report) ? print_hosts(report, limit ?: SHORT_ROWS) : 0;
	fputs(has_several_hosts(report) ? "\n" : "", stdout);
	r = r ?: print_blame(report, limit ?: list_rows);
	putchar('\n');
	r = r ?: print_worst_waits(report, limit ?: list_rows, stdout);
	putchar('\n');
	r = r ?: print_worst_stalls(stalls, limit ?: list_rows, has_several_hosts(report), stdout);
	fputs(stalls->count > 0 ? "\n" : "", stdout);
	r = r ?: rows_init(&rows, report, GROUP_THREAD);
	r = r ?: rows_print(&rows, limit ?: list_rows + 1, false, stdout);
	putchar('\n');
	return r ?: print_histogram(&total->waits, stdout);
}

static int print_grouped(const struct report *report, enum grouping grouping, size_t limit)
{
	CLEANUP(rows_done) struct rows rows = {};
	int r;

	limit = limit ?: grouping == GROUP_CPU ? MAX_CPUS : FULL_ROWS;
	putchar('\n');
	r = rows_init(&rows, report, grouping) ?: rows_print(&rows, limit, true, stdout);
	if (r >= 0 && rows.count > limit)
		printf("and %s more, which '--limit all' shows\n",
		       format_count(rows.count - limit).text);
	return r;
}

static void set_load(json_object *object, const struct overview *overview)
{
	const struct load_figures *load = &overview->load;
	json_object *overloaded = json_object_new_object();

	json_set_decimal(object, "utilization", load_utilization(load), 6);
	json_set_number(overloaded, "wall_ns", load->wall);
	json_set_number(overloaded, "per_cpu_ns", load->per_cpu);
	json_set_number(overloaded, "per_thread_ns", load->per_thread);
	json_set(object, "idle_while_overloaded", overloaded);
	if (overview->is_partial) {
		json_set(object, "utilization", NULL);
		json_set(object, "idle_while_overloaded", NULL);
	}
}

static int print_blame_list(const struct report *report, size_t limit)
{
	enum neighbour_entries entries =
		limit == NO_LIMIT ? ONE_FOR_EACH_NEIGHBOUR : ONE_FOR_SMALL_NEIGHBOURS;
	CLEANUP(free) struct blame *list = NULL;
	size_t count;

	if (report_blame(report, entries, &list, &count) < 0)
		return log_no_memory();
	print_json_list_start("blame");
	for (size_t i = 0; i < MIN(count, limit); i++)
		print_json_list_entry(i, blame_to_json(&list[i]));
	print_json_list_end();
	return 0;
}

static int print_as_json(const struct report *report, const struct tally *total, size_t limit)
{
	const struct overview *overview = analysis_overview(report_analysis(report));
	CLEANUP(json_object_put) json_object *head = json_object_new_object();
	json_object *sums = json_object_new_object();
	int r;

	json_set_overview(head, report);
	set_load(head, overview);
	json_set_tally(sums, total, overview);
	json_set(head, "total", sums);
	json_set(head, "histogram", histogram_to_json(&total->waits));
	json_set(head, "worst_waits", worst_waits_to_json(report));
	json_set(head, "stalls",
		 stalls_to_json(&report_digest(report)->notable,
				limit < SIZE_MAX ? limit : DEFAULT_WORST));
	print_json_start(head);
	r = print_blame_list(report, limit);
	for (enum grouping grouping = 0; grouping < N_GROUPINGS && r >= 0; grouping++) {
		CLEANUP(rows_done) struct rows rows = {};

		if (!report_has_grouping(report, grouping))
			continue;
		r = rows_init(&rows, report, grouping);
		print_json_list_start(rows_key(&rows));
		for (size_t i = 0; r >= 0 && i < MIN(rows.count, limit); i++)
			print_json_list_entry(i, row_to_json(&rows, i));
		print_json_list_end();
	}
	r = r ?: print_hosts_as_json(report, limit) ?: print_spans_as_json(report, limit) ?: print_intervals_as_json(report);
	print_json_end();
	return r;
}

static int print_report(const struct report *report, bool json, struct view view, size_t limit)
{
	struct tally total;
	int r = report_total(report, &total);

	if (r < 0) {
		r = log_no_memory();
	} else if (json) {
		r = print_as_json(report, &total, limit ?: SIZE_MAX);
	} else if (view.kind == VIEW_SPANS) {
		print_overview(report, stdout);
		r = print_spans(report, limit ?: FULL_ROWS);
	} else {
		print_overview(report, stdout);
		print_wait_summary(report, &total, stdout);
		if (lists_threads(view))
			print_folded(report, stdout);
		fputs(view.kind == VIEW_HOSTS || view.kind == VIEW_INTERVALS ? "\n" : "", stdout);
		r = view.kind == VIEW_DEFAULT     ? print_default_view(report, &total, limit)
		    : view.kind == VIEW_INTERVALS ? print_intervals(report)
		    : view.kind == VIEW_HOSTS     ? print_hosts(report, limit ?: FULL_ROWS)
						  : print_grouped(report, view.grouping, limit);
	}
	tally_done(&total);
	return r;
}

static int settle_view(struct view *view, uint64_t every, struct query *query)
{
	bool needs_events = view->kind == VIEW_SPANS ||
			    (view->kind == VIEW_GROUPED && view->grouping == GROUP_CPU);

	if (every && view->kind != VIEW_DEFAULT)
		return log_error(EINVAL, "Give only one of --by and --every.");
	view->kind = every ? VIEW_INTERVALS : view->kind;
	query->summaries = needs_events ? SUMMARIES_NEVER
			   : every      ? SUMMARIES_IF_MANY
					: SUMMARIES_IF_EXPIRED;
	if (needs_events && query_summary_use(query) == SUMMARIES_ONLY)
		return log_error(EINVAL, "Summaries have no figures for each CPU or span.");
	return 0;
}

static int run(struct invocation *invocation)
{
	static const struct option options[] = {
		{"by", required_argument, NULL, OPTION_BY},
		{"every", required_argument, NULL, OPTION_EVERY},
		LIMIT_OPTION,
		SOURCE_OPTION,
		WINDOW_OPTIONS,
		CLOCK_RATE_OPTION,
		WHO_OPTIONS,
		COMMON_OPTIONS,
	};
	CLEANUP(query_done) struct query query = {};
	CLEANUP(report_free) struct report *report = NULL;
	struct view view = {};
	uint64_t every = 0;
	int r;

	while ((r = next_option(invocation, ":h", options)) > 0)
		if ((r == OPTION_BY      ? view_option(optarg, &view)
		     : r == OPTION_EVERY ? duration_option("--every", optarg, NS_PER_MS, &every)
					 : query_take_option(&query, r, optarg)) < 0)
			return EXIT_USAGE;
	r = r < 0 || settle_view(&view, every, &query) < 0 ? EXIT_USAGE
							   : query_open(&query, invocation, false);
	if (r != EXIT_SUCCESS)
		return r;

	r = query_report(
		&query,
		&(struct report_options){
			&query.selector, NULL, MIN(query.limit ?: DEFAULT_WORST, MAX_WORST),
			.without_blame = !invocation->json && view.kind != VIEW_DEFAULT &&
					 view.kind != VIEW_HOSTS,
			.without_threads = !invocation->json && !lists_threads(view),
			.with_stalls = invocation->json || view.kind == VIEW_DEFAULT || every,
			.every = every,
			.sum_by = view.kind == VIEW_GROUPED ? grouping_sum_by(view.grouping) : NULL,
			.max_exited = invocation->json ? JSON_MAX_EXITED : 0,
			.with_cpus = invocation->json || view.grouping == GROUP_CPU,
			.with_spans = view.kind == VIEW_SPANS || invocation->json},
		&report);
	return query_status(&query, r ?: print_report(report, invocation->json, view, query.limit));
}

const struct command report_command = {
	.name = "report",
	.summary = "Show who ran, who waited and for whom",
	.arguments = "[OPTION...] [FILE...]",
	.help = QUERY_HELP
	"      --by WHAT             A row for each thread, process, cgroup, unit, pod, workload,\n"
	"                            namespace, cpu, host or span\n"
	"      --every TIME          A row for each interval of this length, such as 5min\n"
	"      --limit N|all         How many rows each list has\n" SOURCE_HELP,
	.run = run,
};
