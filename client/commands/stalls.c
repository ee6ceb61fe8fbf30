/* SPDX-License-Identifier: MIT */

#include <errno.h>
#include <inttypes.h>
#include <string.h>

#include "analysis/stalls/finder.h"
#include "analysis/stalls/path.h"
#include "base/arguments.h"
#include "base/log.h"
#include "base/timestamp.h"
#include "client/input/query.h"
#include "client/output/csv.h"
#include "client/output/findings-json.h"
#include "client/output/findings.h"
#include "client/output/stall-rows.h"
#include "client/output/table.h"

#define FUNCTION_WIDTH 40

enum {
	OPTION_OVER = FIRST_OWN_OPTION,
	OPTION_CSV,
};

/* Stalls are found in no order, so one host's are kept until its stream ends. */
struct lister {
	struct query query;
	uint64_t over;
	bool csv, json;
	bool matched, has_heading;
	struct analysis *analysis;
	struct table table;
	struct stall_list found;
	size_t capacity;
};

static void print_csv_row(const struct stall *stall)
{
	const struct holder culprit = stall_culprit(stall);
	const struct root *root = &stall->root;

	print_csv_text("", stall->host ?: "");
	printf(",%s,%" PRIu64 ",%u,%u",
	       stall->wall_start ? format_rfc3339(stall->wall_start).text : "", stall->start,
	       stall->thread->id.tid, stall->thread->id.pid);
	print_csv_text(",", stall->thread->name);
	print_csv_text(",", cgroup_path_of(stall->thread));
	print_csv_text(",", cgroup_label(stall->thread->id.cgroup).text);
	printf(",%s,%" PRIu64 ",%" PRIu64 ",%u,%s,%s,", stall_kind_names[stall->kind],
	       stall->length, stall->held, stall->count, stall->partial ? "true" : "false",
	       stall_reason_name(stall) ?: "");
	if (root->thread) {
		printf("%u", root->thread->id.tid);
		print_csv_text(",", root->thread->name);
		printf(",%s,%s", state_name(root->state),
		       state_reason_name(root->state, root->reason) ?: "");
	} else {
		fputs(",,,", stdout);
	}
	print_csv_text(",", stall->kind != STALL_WAITING || !culprit.ns ? ""
			    : culprit.thread                            ? culprit.thread->name
					     : holder_label(&culprit).text);
	print_csv_text(",", code_function(&stall->code) ?: "");
	print_csv_text(",", code_function(&root->code) ?: "");
	putchar('\n');
}

static void print_csv_heading(struct lister *lister)
{
	if (lister->csv && !lister->has_heading)
		puts("host,time,start_ns,tid,pid,name,cgroup,cgroup_name,kind,duration_ns,stalled_"
		     "ns,count,"
		     "partial,reason,root_tid,root_name,root_state,root_reason,culprit_name,"
		     "function,root_function");
	lister->has_heading = true;
}

static void add_table_row(struct table *table, const struct stall *stall)
{
	table_add(table, "%s", stall->host ?: "");
	table_add(table, "%s",
		  stall->wall_start ? format_local_milliseconds(stall->wall_start).text
				    : format_moment(0, stall->start).text);
	table_add(table, "%s", thread_label(stall->thread).text);
	table_add(table, "%s", cgroup_label(stall->thread->id.cgroup).text);
	table_add(table, "%s", stall_kind_names[stall->kind]);
	table_add(table, "%s", format_stall_length(stall).text);
	table_add_duration(table, stall->length);
	table_add(table, "%s", stall_reason_name(stall) ?: "-");
	table_add_short(table, stall_function(stall) ?: "-", FUNCTION_WIDTH);
	table_add(table, "%s%s%s",
		  *stall_root_label(stall).text ? stall_root_label(stall).text : "-",
		  stall_root_function(stall) ? " in " : "", stall_root_function(stall) ?: "");
}

static void print_json_row(const struct stall *stall)
{
	CLEANUP(json_object_put) json_object *row = stall_to_json(stall);

	print_json_line(row);
}

static int compare_starts(const void *a, const void *b)
{
	const struct stall *first = a, *second = b;

	/* A summary's may be from an earlier boot. */
	return COMPARE(first->wall_start, second->wall_start) ?: COMPARE(first->start, second->start)
		       ?: COMPARE(first->thread->id.tid, second->thread->id.tid);
}

static void forget_found(struct lister *lister)
{
	while (lister->found.count > 0)
		stall_done(&lister->found.stalls[--lister->found.count]);
}

static int keep_stall(struct lister *lister, const struct stall *stall)
{
	struct stall_list *found = &lister->found;

	if (stall->is_doubtful || stall->held <= lister->over)
		return 0;
	if (found->count == lister->capacity) {
		struct stall *stalls =
			reallocarray(found->stalls, 2 * found->count + 1, sizeof(*stalls));

		if (!stalls)
			return -ENOMEM;
		found->stalls = stalls;
		lister->capacity = 2 * found->count + 1;
	}
	found->stalls[found->count++] = stall_copy(stall);
	return 0;
}

static int add_summary(struct lister *lister, const struct summary *summary)
{
	const struct selector *selector = &lister->query.selector;
	int r = 0;

	analysis_add_summarized(lister->analysis, &summary->overview);
	lister->matched |= summary->threads.count > 0;
	for (size_t i = 0; i < summary->cgroups.count && !selector_names_threads(selector); i++)
		lister->matched |=
			selector_matches_cgroup(selector, summary->cgroups.list[i]->cgroup);
	for (const struct stall *at = summary->stalls;
	     at < summary->stalls + summary->n_stalls && r >= 0; at++)
		if (selector_matches(selector, at->thread)) {
			lister->matched = true;
			r = at->held >= NOTABLE_STALL ? keep_stall(lister, at) : 0;
		}
	return r;
}

static int on_stream_end(void *userdata, const struct overview *overview)
{
	struct lister *lister = userdata;
	const struct summary *summary =
		summary_take_for_host(lister->query.loaded, overview->header);
	struct stall_list *found = &lister->found;

	if (summary && add_summary(lister, summary) < 0)
		return -ENOMEM;
	if (found->count == 0)
		return 0;
	qsort(found->stalls, found->count, sizeof(*found->stalls), compare_starts);
	print_csv_heading(lister);
	for (struct stall *stall = found->stalls; stall < found->stalls + found->count; stall++) {
		stall->host = json_get_text(overview->header, "host");
		if (lister->json)
			print_json_row(stall);
		else if (lister->csv)
			print_csv_row(stall);
		else
			add_table_row(&lister->table, stall);
	}
	forget_found(lister);
	return ferror(stdout) ? -EIO : 0;
}

static int on_actor(void *userdata, const struct actor *actor, struct actor_view *view,
		    const struct actor_view *previous)
{
	struct lister *lister = userdata;

	view->selected = actor->info && selector_matches(&lister->query.selector, actor->info);
	lister->matched |= view->selected;
	return 0;
}

static int on_stall(void *userdata, const struct actor *actor, const struct stall *stall)
{
	return actor->views[0].selected ? keep_stall(userdata, stall) : 0;
}

static int list_stalls(struct lister *lister)
{
	const struct observer observer = {.on_stream_end = on_stream_end,
					  .on_actor = on_actor,
					  .wants_culprits = true,
					  .userdata = lister};
	const struct finder_options options = {on_stall, lister,
					       CLAMP(lister->over, MIN_STALL, NOTABLE_STALL), true};
	CLEANUP(finder_free) struct finder *finder = NULL;
	CLEANUP(analysis_free) struct analysis *analysis = NULL;
	int r;

	lister->table = table_new("HOST|TIME|THREAD|CGROUP|KIND|>STALLED|>WITHIN|REASON|IN|BEHIND");
	r = analysis_new(&analysis) < 0 || analysis_add_observer(analysis, &observer) < 0 ||
			    finder_new(analysis, &options, &finder) < 0
		    ? log_no_memory()
		    : query_load_summaries(&lister->query);
	lister->analysis = analysis;
	r = r ?: query_analyse(&lister->query, analysis);
	r = table_finish(&lister->table, stdout) ?: r;
	if (r < 0)
		return r;
	if (!lister->matched && lister->query.selector.criteria)
		return log_no_match(&lister->query);
	if (!lister->has_heading && !lister->json && !lister->csv)
		log_info("No stall was over %s.", format_duration(lister->over).text);
	print_csv_heading(lister);
	if (analysis_overview(analysis)->summarized > 0)
		log_warning(0,
			    "%s is from summaries, which list only the worst stalls, and none "
			    "below %s.",
			    format_duration(analysis_overview(analysis)->summarized).text,
			    format_duration(NOTABLE_STALL).text);
	warn_of_blind_spots(analysis_overview(analysis), "stall");
	return 0;
}

static int take_option(struct lister *lister, int code, const char *text)
{
	switch (code) {
	case OPTION_OVER:
		return duration_option("--over", text, 0, &lister->over);
	case OPTION_CSV:
		lister->csv = true;
		return 0;
	default:
		return query_take_option(&lister->query, code, text);
	}
}

static int parse_and_list(struct invocation *invocation, struct lister *lister)
{
	static const struct option options[] = {
		{"over", required_argument, NULL, OPTION_OVER},
		{"csv", no_argument, NULL, OPTION_CSV},
		SOURCE_OPTION,
		WINDOW_OPTIONS,
		CLOCK_RATE_OPTION,
		WHO_OPTIONS,
		COMMON_OPTIONS,
	};
	int r;

	while ((r = next_option(invocation, ":h" WHO_SHORT_OPTIONS, options)) > 0)
		if (take_option(lister, r, optarg) < 0)
			return EXIT_USAGE;
	lister->json = invocation->json;
	r = r ?: check_csv_option(invocation, lister->csv);
	r = r < 0 ? EXIT_USAGE : query_open(&lister->query, invocation, false);
	return r != EXIT_SUCCESS ? r : query_status(&lister->query, list_stalls(lister));
}

static int run(struct invocation *invocation)
{
	struct lister lister = {{.summaries = SUMMARIES_IF_EXPIRED}, NOTABLE_STALL};
	int status = parse_and_list(invocation, &lister);

	forget_found(&lister);
	free(lister.found.stalls);
	query_done(&lister.query);
	return status;
}

const struct command stalls_command = {
	.name = "stalls",
	.summary = "Print a row for each time that a thread had work and was held up",
	.arguments = "[OPTION...] [FILE...]",
	.help = QUERY_HELP
	"      --over TIME           Only stalls that held a thread for longer (50ms)\n"
	"      --csv                 Print CSV; --json prints an object on each line\n" SOURCE_HELP,
	.run = run,
};
