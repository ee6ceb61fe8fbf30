/* SPDX-License-Identifier: MIT */

#include <string.h>

#include "base/arguments.h"
#include "base/log.h"
#include "base/text.h"
#include "base/timestamp.h"
#include "client/commands/diff/changes.h"
#include "client/commands/diff/moment.h"
#include "client/commands/why/verdict.h"
#include "client/input/pipe-copy.h"
#include "client/input/query.h"
#include "client/output/findings-json.h"
#include "client/output/findings.h"
#include "client/output/stall-rows.h"
#include "client/output/table.h"

#define DEFAULT_WINDOW NS_PER_MINUTE
#define CHANGES_SHOWN 3
#define N_LISTED 5

enum {
	OPTION_AT = FIRST_OWN_OPTION,
	OPTION_AT_MARK,
};

enum {
	BEFORE,
	AFTER,
	N_SIDES
};

static const char *const side_names[N_SIDES] = {"before", "after"};

struct side {
	struct query query; /* which borrows the selector and the who */
	struct report *report;
	struct answer answer;
	char *verdict;
};

struct diff {
	struct query query;
	const char *at, *mark;
	uint64_t length; /* of each side; 0 for all that there is */
	struct source_request request;
	struct side sides[N_SIDES];
};

static int open_side(struct diff *diff, size_t which, uint64_t edge)
{
	struct source_request request = diff->request;
	struct window window = {edge, diff->length ? edge + diff->length : NO_END};

	if (which == BEFORE)
		window = (struct window){diff->length ? edge - MIN(edge, diff->length) : 0, edge};
	else if (request.n_paths == 0 && edge < wall_time() && window.until > wall_time())
		window.until = NO_END;
	request.window = &window;
	source_free(TAKE(diff->sides[which].query.source));
	return source_open(&request, &diff->sides[which].query.source);
}

/* A summary that has time from both sides belongs to neither. */
static int open_around(struct diff *diff, uint64_t at)
{
	int r = open_side(diff, BEFORE, at) ?: open_side(diff, AFTER, at);
	struct summary_extent both;

	if (r < 0)
		return r;
	both = source_summary_reach(diff->sides[BEFORE].query.source).last;
	if (both.end <= at + CLOCK_TOLERANCE)
		both = source_summary_reach(diff->sides[AFTER].query.source).first;
	if (both.start + CLOCK_TOLERANCE >= at || both.end <= at + CLOCK_TOLERANCE)
		return 0;
	log_warning(0, "A summary cannot be divided, so the time from %s to %s is on neither side.",
		    format_local_time(both.start).text, format_local_time(both.end).text);
	return open_side(diff, BEFORE, both.start) ?: open_side(diff, AFTER, both.end);
}

/* A time without a date is placed as the middle of a window is. */
static int find_time(const struct diff *diff, uint64_t *ret)
{
	const struct window_options options = {.around = diff->at, .length = "10s"};
	CLEANUP(source_free) struct source *source = NULL;
	struct source_request request = diff->request;
	struct window window;
	int r = window_resolve(&options, false, &window);

	request.window = &window;
	request.options = &options;
	request.summaries = SUMMARIES_NEVER;
	r = r ?: source_open(&request, &source);
	if (r >= 0)
		*ret = source_window(source).since +
		       (source_window(source).until - source_window(source).since) / 2;
	return r;
}

static int open_sides(struct diff *diff)
{
	struct source_request request = diff->request;
	uint64_t at = 0;
	int r = 0;

	if (diff->at || diff->mark)
		return (diff->at ? find_time(diff, &at) : find_mark(&request, diff->mark, &at))
			       ?: open_around(diff, at);
	request.n_paths = 1;
	for (size_t i = 0; i < N_SIDES && r >= 0; i++, request.paths++)
		r = source_open(&request, &diff->sides[i].query.source);
	return r;
}

static int analyse_side(const struct diff *diff, size_t which, struct side *side)
{
	int r;

	side->query.selector = diff->query.selector;
	side->query.who = diff->query.who;
	r = query_report(
		&side->query,
		&(struct report_options){&diff->query.selector, .n_worst = 1, .with_stalls = true},
		&side->report);
	r = r ?: answer_init(&side->answer, side->report, false);
	if (r < 0) {
		log_info("That is on the side '%s'.", side_names[which]);
		return r;
	}
	side->verdict = verdict_text(&side->answer);
	return side->verdict ? 0 : log_no_memory();
}

/* The caller frees it. NULL without memory. */
static char *headline(const struct changes *changes)
{
	CLEANUP(free) char *text = NULL;
	size_t size;
	FILE *out = open_memstream(&text, &size);

	if (!out)
		return NULL;
	for (size_t i = 0; i < MIN(changes->count, CHANGES_SHOWN); i++)
		fprintf(out, "%s%s", i > 0 ? "; " : "", changes->list[i].text.text);
	fputs(changes->count > 0 ? "." : "Nothing changed much.", out);
	return fclose(out) == 0 ? TAKE(text) : NULL;
}

struct figure {
	const char *name;
	uint64_t value;
	bool is_count;
};

#define N_FIGURES 10

static void list_figures(const struct answer *answer, struct figure ret[static N_FIGURES])
{
	const struct tally *total = &answer->total;
	const struct figure figures[N_FIGURES] = {
		{"running, a second", per_second(answer, total->time[TIME_RUN])},
		{"waiting, a second", per_second(answer, total->time[TIME_WAIT])},
		{"  behind neighbours", per_second(answer, total->causes[CAUSE_NEIGHBOUR])},
		{"  throttled", per_second(answer, total->causes[CAUSE_THROTTLED])},
		{"blocked, a second", per_second(answer, stalled_time(answer, STALL_BLOCKED))},
		{"busy, a second", per_second(answer, stalled_time(answer, STALL_BUSY))},
		{"waits, a second", per_second(answer, total->waits.count), true},
		{"wait p50", histogram_percentile(&total->waits, 50)},
		{"wait p99", histogram_percentile(&total->waits, 99)},
		{"wait max", total->waits.max},
	};

	memcpy(ret, figures, sizeof(figures));
}

static int print_as_text(const struct diff *diff, const char *summary)
{
	struct table table = table_new("|>BEFORE|>AFTER|>CHANGE");
	struct figure figures[N_SIDES][N_FIGURES];

	print_escaped(stdout, summary);
	puts("\n");
	for (size_t i = 0; i < N_SIDES; i++) {
		fputs(i == BEFORE ? "Before: " : "After: ", stdout);
		print_overview(diff->sides[i].report, stdout);
		print_escaped(stdout, diff->sides[i].verdict);
		puts("\n");
		list_figures(&diff->sides[i].answer, figures[i]);
	}
	for (size_t row = 0; row < N_FIGURES; row++) {
		uint64_t old = figures[BEFORE][row].value, new = figures[AFTER][row].value;

		if (old == 0 && new == 0)
			continue;
		table_add(&table, "%s", figures[BEFORE][row].name);
		for (size_t i = 0; i < N_SIDES; i++)
			(figures[i][row].is_count ? table_add_count : table_add_duration)(
				&table, figures[i][row].value);
		if (old == 0)
			table_add(&table, "new");
		else if (new / 2 >= old)
			table_add(&table, "%.1fx", (double)new / (double)old);
		else
			table_add(&table, "%+.0f%%", ((double)new / (double)old - 1) * 100);
	}
	return table_finish(&table, stdout);
}

static json_object *side_to_json(const struct side *side)
{
	json_object *object = answer_to_json(&side->answer, side->verdict, N_LISTED);
	json_object *culprits = json_object_new_array(), *cgroups = json_object_new_array();
	const struct answer *answer = &side->answer;

	for (size_t i = 0; i < MIN(answer->n_groups, N_LISTED); i++)
		json_append(culprits, holder_to_json(&answer->groups[i].holder));
	for (size_t i = 0; i < MIN(answer->n_cgroups, N_LISTED); i++)
		json_append(cgroups, culprit_cgroup_to_json(&answer->cgroups[i]));
	json_set(object, "culprits", culprits);
	json_set(object, "culprit_cgroups", cgroups);
	return object;
}

static int print_diff(const struct diff *diff, bool json)
{
	const struct changes changes =
		find_changes(&diff->sides[BEFORE].answer, &diff->sides[AFTER].answer);
	CLEANUP(json_object_put) json_object *object = NULL;
	CLEANUP(free) char *summary = headline(&changes);
	json_object *list;

	if (!summary)
		return log_no_memory();
	if (!json)
		return print_as_text(diff, summary);
	object = json_object_new_object();
	list = json_object_new_array();
	json_set_text(object, "summary", summary);
	for (size_t i = 0; i < changes.count; i++)
		json_append(list, json_text(changes.list[i].text.text));
	json_set(object, "changes", list);
	for (size_t i = 0; i < N_SIDES; i++)
		json_set(object, side_names[i], side_to_json(&diff->sides[i]));
	print_json(object);
	return 0;
}

static int take_option(struct diff *diff, int code, const char *text)
{
	uint64_t time;

	if (code == OPTION_AT && parse_timestamp(text, wall_time(), &time) < 0)
		return log_error(EINVAL, "--at: '%s' is not a time such as %s.", text,
				 TIMESTAMP_EXAMPLES);
	if (code == OPTION_AT || code == OPTION_AT_MARK) {
		*(code == OPTION_AT ? &diff->at : &diff->mark) = text;
		return 0;
	}
	return code == OPTION_WINDOW ? duration_option("--window", text, NS_PER_US, &diff->length)
				     : query_take_option(&diff->query, code, text);
}

static int parse(struct invocation *invocation, struct diff *diff)
{
	static const struct option options[] = {
		{"at", required_argument, NULL, OPTION_AT},
		{"at-mark", required_argument, NULL, OPTION_AT_MARK},
		{"window", required_argument, NULL, OPTION_WINDOW},
		SOURCE_OPTION,
		CLOCK_RATE_OPTION,
		WHO_OPTIONS,
		COMMON_OPTIONS,
	};
	struct source_request *request = &diff->request;
	int r;

	while ((r = next_option(invocation, ":h" WHO_SHORT_OPTIONS, options)) > 0)
		if (take_option(diff, r, optarg) < 0)
			return -EINVAL;
	if (r < 0)
		return r;
	diff->query.summaries = SUMMARIES_IF_MANY;
	*request = (struct source_request){
		invocation->socket, invocation->argv + optind, invocation->argc - optind,
		.summaries = query_summary_use(&diff->query), invocation->clock_rate};
	if (diff->at && diff->mark)
		return log_error(EINVAL, "Give only one of --at and --at-mark.");
	if (!diff->at && !diff->mark && (request->n_paths != N_SIDES || diff->length))
		return log_error(
			EINVAL,
			diff->length
				? "--window needs --at or --at-mark."
				: "Give two files to compare, or a moment with --at or --at-mark.");
	for (size_t i = 0; (diff->at || diff->mark) && i < request->n_paths; i++)
		if (is_pipe(request->paths[i]))
			return log_error(EINVAL,
					 "%s is a pipe, and --at reads its input more than once. "
					 "Save it to a file.",
					 request->paths[i]);
	if (request->n_paths == 0)
		diff->length = diff->length ?: DEFAULT_WINDOW;
	return 0;
}

static int run(struct invocation *invocation)
{
	struct diff diff = {};
	int status = parse(invocation, &diff) < 0 ? EXIT_USAGE : EXIT_SUCCESS;
	int r = status == EXIT_SUCCESS ? open_sides(&diff) : -EINVAL;

	for (size_t i = 0; i < N_SIDES && r >= 0; i++)
		r = analyse_side(&diff, i, &diff.sides[i]);
	r = r ?: print_diff(&diff, invocation->json);
	if (r >= 0)
		who_log_advice(diff.query.who);
	for (struct side *side = diff.sides; side < diff.sides + N_SIDES; side++) {
		side->query.who = NULL;
		status = status ?: query_status(&side->query, r);
		free(side->verdict);
		answer_done(&side->answer);
		report_free(side->report);
		side->query.selector = (struct selector){};
		query_done(&side->query);
	}
	query_done(&diff.query);
	return status;
}

const struct command diff_command = {
	.name = "diff",
	.summary = "Compare two traces, or the time before and after a moment",
	.arguments = "[OPTION...] FILE FILE | [OPTION...] [FILE...] (--at WHEN | --at-mark TEXT)",
	.help = FILES_HELP
	"      --at WHEN             Compare the time before this with the time after\n"
	"      --at-mark TEXT        The same for the last mark with this text, or this glob\n"
	"      --window TIME         How much of each (all of a FILE; of the daemon's files, "
	"1min)\n" SOURCE_HELP WHO_HELP,
	.run = run,
};
