/* SPDX-License-Identifier: MIT */

#include <errno.h>

#include "base/arguments.h"
#include "base/log.h"
#include "client/commands/report/blame-rows.h"
#include "client/commands/report/csv-rows.h"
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
/* Threads that have exited are folded by their wait, so full lists and other orders keep more. */
#define FULL_MAX_EXITED 250000

enum {
	OPTION_BY = FIRST_OWN_OPTION,
	OPTION_EVERY,
	OPTION_SORT,
	OPTION_CSV,
};

/* What --by, --every, --sort and --csv choose. */
struct view {
	enum {
		VIEW_DEFAULT,
		VIEW_GROUPED,
		VIEW_HOSTS,
		VIEW_SPANS,
		VIEW_INTERVALS,
	} kind;
	enum grouping grouping;
	uint64_t every;
	enum sort_key sort;
	bool csv;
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

static int sorted_rows_init(struct rows *rows, const struct report *report, enum grouping grouping,
			    enum sort_key key)
{
	int r = rows_init(rows, report, grouping);

	if (r >= 0)
		rows_sort(rows, key);
	return r;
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
	r = has_several_hosts(report) ? print_hosts(report, SORT_DEFAULT, limit ?: SHORT_ROWS) : 0;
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

static int print_grouped(const struct report *report, struct view view, size_t limit)
{
	CLEANUP(rows_done) struct rows rows = {};
	int r;

	limit = limit ?: view.grouping == GROUP_CPU ? MAX_CPUS : FULL_ROWS;
	putchar('\n');
	r = sorted_rows_init(&rows, report, view.grouping, view.sort)
		    ?: rows_print(&rows, limit, true, stdout);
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

static int print_as_json(const struct report *report, const struct tally *total, enum sort_key key,
			 size_t limit)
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
		r = sorted_rows_init(&rows, report, grouping, key);
		print_json_list_start(rows_key(&rows));
		for (size_t i = 0; r >= 0 && i < MIN(rows.count, limit); i++)
			print_json_list_entry(i, row_to_json(&rows, i));
		print_json_list_end();
	}
	r = r ?: print_json_list("hosts", hosts_to_json(report, key, limit));
	r = r ?: print_json_list("spans", spans_to_json(report, key, limit));
	if (r >= 0 && report_intervals(report))
		r = print_json_list("intervals", intervals_to_json(report));
	print_json_end();
	return r;
}

static int print_as_csv(const struct report *report, struct view view, size_t limit)
{
	CLEANUP(rows_done) struct rows rows = {};
	int r;

	if (view.kind == VIEW_HOSTS)
		r = print_hosts_as_csv(hosts_to_json(report, view.sort, limit));
	else if (view.kind == VIEW_SPANS)
		r = print_spans_as_csv(spans_to_json(report, view.sort, limit));
	else if (view.kind == VIEW_INTERVALS)
		r = print_intervals_as_csv(intervals_to_json(report));
	else if ((r = sorted_rows_init(&rows, report, view.grouping, view.sort)) >= 0)
		print_rows_as_csv(&rows, limit);
	warn_of_blind_spots(analysis_overview(report_analysis(report)), "wait");
	print_summary_caveats(report, stderr);
	if (lists_threads(view))
		print_folded(report, stderr);
	return r;
}

static int print_report(const struct report *report, bool json, struct view view, size_t limit)
{
	struct tally total;
	int r = report_total(report, &total);

	if (r < 0) {
		r = log_no_memory();
	} else if (json) {
		r = print_as_json(report, &total, view.sort, limit ?: SIZE_MAX);
	} else if (view.csv) {
		r = print_as_csv(report, view, limit ?: SIZE_MAX);
	} else if (view.kind == VIEW_SPANS) {
		print_overview(report, stdout);
		r = print_spans(report, view.sort, limit ?: FULL_ROWS);
	} else {
		print_overview(report, stdout);
		print_wait_summary(report, &total, stdout);
		if (lists_threads(view))
			print_folded(report, stdout);
		fputs(view.kind == VIEW_HOSTS || view.kind == VIEW_INTERVALS ? "\n" : "", stdout);
		r = view.kind == VIEW_DEFAULT     ? print_default_view(report, &total, limit)
		    : view.kind == VIEW_INTERVALS ? print_intervals(report)
		    : view.kind == VIEW_HOSTS ? print_hosts(report, view.sort, limit ?: FULL_ROWS)
					      : print_grouped(report, view, limit);
	}
	tally_done(&total);
	return r;
}

static int settle_view(struct view *view, struct query *query)
{
	bool needs_events = view->kind == VIEW_SPANS ||
			    (view->kind == VIEW_GROUPED && view->grouping == GROUP_CPU);

	if (view->every && view->kind != VIEW_DEFAULT)
		return log_error(EINVAL, "Give only one of --by and --every.");
	if (view->every && view->sort)
		return log_error(
			EINVAL, "The rows of --every are in order of time, so it takes no --sort.");
	if (view->kind == VIEW_SPANS && view->sort > SORT_MAX)
		return log_error(EINVAL,
				 "Spans can be sorted by name, run, wait, sleep, p50, p99 or max.");
	if (view->every)
		view->kind = VIEW_INTERVALS;
	else if (view->kind == VIEW_DEFAULT && (view->csv || view->sort))
		*view = (struct view){VIEW_GROUPED, GROUP_THREAD, .sort = view->sort, view->csv};
	query->summaries = needs_events  ? SUMMARIES_NEVER
			   : view->every ? SUMMARIES_IF_MANY
					 : SUMMARIES_IF_EXPIRED;
	if (needs_events && query_summary_use(query) == SUMMARIES_ONLY)
		return log_error(EINVAL, "Summaries have no figures for each CPU or span.");
	return 0;
}

static int take_option(struct view *view, struct query *query, int code, const char *text)
{
	switch (code) {
	case OPTION_BY:
		return view_option(text, view);
	case OPTION_EVERY:
		return duration_option("--every", text, NS_PER_MS, &view->every);
	case OPTION_SORT:
		return sort_option(text, &view->sort);
	case OPTION_CSV:
		view->csv = true;
		return 0;
	default:
		return query_take_option(query, code, text);
	}
}

static int run(struct invocation *invocation)
{
	static const struct option options[] = {
		{"by", required_argument, NULL, OPTION_BY},
		{"every", required_argument, NULL, OPTION_EVERY},
		{"sort", required_argument, NULL, OPTION_SORT},
		{"csv", no_argument, NULL, OPTION_CSV},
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
	int r;

	while ((r = next_option(invocation, ":h" WHO_SHORT_OPTIONS, options)) > 0)
		if (take_option(&view, &query, r, optarg) < 0)
			return EXIT_USAGE;
	r = r ?: check_csv_option(invocation, view.csv) ?: settle_view(&view, &query);
	r = r < 0 ? EXIT_USAGE : query_open(&query, invocation, false);
	if (r != EXIT_SUCCESS)
		return r;

	r = query_report(
		&query,
		&(struct report_options){
			&query.selector, NULL, MIN(query.limit ?: DEFAULT_WORST, MAX_WORST),
			.without_blame = !invocation->json && view.kind != VIEW_DEFAULT &&
					 view.kind != VIEW_HOSTS,
			.without_threads = !invocation->json && !lists_threads(view),
			.with_stalls = invocation->json || view.kind == VIEW_DEFAULT || view.every,
			.every = view.every,
			.sum_by = view.kind == VIEW_GROUPED ? grouping_sum_by(view.grouping) : NULL,
			.max_exited =
				invocation->json || view.csv || view.sort ? FULL_MAX_EXITED : 0,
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
	"      --sort KEY            Order the rows by name, run, wait, sleep, p50, p99, max,\n"
	"                            switches, wakeups or migrations\n"
	"      --csv                 Print the rows as CSV (a row for each thread)\n"
	"      --limit N|all         How many rows each list has\n" SOURCE_HELP,
	.run = run,
};
