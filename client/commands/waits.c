/* SPDX-License-Identifier: MIT */

#include <errno.h>
#include <inttypes.h>
#include <string.h>

#include "analysis/label.h"
#include "base/arguments.h"
#include "base/log.h"
#include "base/text.h"
#include "base/timestamp.h"
#include "client/input/query.h"
#include "client/output/csv.h"
#include "client/output/findings-json.h"
#include "client/output/findings.h"
#include "client/output/table.h"

enum {
	OPTION_OVER = FIRST_OWN_OPTION,
	OPTION_CSV,
};

struct format {
	void (*print_heading)(void);
	void (*print_row)(const struct wait_record *wait);
};

struct lister {
	struct query query;
	const struct format *format;
	uint64_t over;
	bool matched, has_heading;
};

/* The widths are fixed, since rows go out as they come. */
static void print_padded(const char *text, int width)
{
	CLEANUP(free) char *escaped = escaped_dup(text);

	printf("%-*s  ", width, escaped ?: "");
}

static void print_table_heading(void)
{
	printf("%-12s  %-23s  %-23s  %-24s  %3s  %8s  %-26s  %s\n", "HOST", "TIME", "THREAD",
	       "CGROUP", "CPU", "WAIT", "CAUSES", "CULPRIT");
}

static void print_table_row(const struct wait_record *wait)
{
	struct wait_record left = *wait;
	char causes[128] = "";
	int length = 0;

	for (enum cause cause; left.causes[cause = main_cause(left.causes)] > wait->length / 200;
	     left.causes[cause] = 0)
		length += snprintf(causes + length, sizeof(causes) - length, "%s%s %.4s",
				   length ? ", " : "", cause_names[cause],
				   format_share(left.causes[cause], wait->length).text);
	print_padded(wait->host ?: "", 12);
	printf("%-23.23s  ", wait->wall_start ? format_local_milliseconds(wait->wall_start).text
					      : format_wait_time(wait).text);
	print_padded(thread_label(wait->thread).text, 23);
	print_padded(cgroup_label(wait->thread->id.cgroup).text, 24);
	printf("%3u  %8s  %-26s  ", wait->cpu, format_wait_length(wait).text, causes);
	print_escaped(stdout, wait_record_culprit(wait)
				      ? holder_label(wait_record_culprit(wait)).text
				      : "-");
	putchar('\n');
}

static void print_csv_heading(void)
{
	fputs("host,time,start_ns,tid,pid,name,cgroup,cgroup_name,cpu,wait_ns,partial,cause",
	      stdout);
	for (size_t i = 0; i < N_CAUSES; i++)
		printf(",%s_ns", cause_names[i]);
	puts(",idle_elsewhere_ns,culprit_tid,culprit_name,culprit_cgroup,culprit_ns");
}

static void print_csv_row(const struct wait_record *wait)
{
	const struct holder *culprit = wait_record_culprit(wait);
	const struct thread_info *thread = wait->thread;

	print_csv_text("", wait->host ?: "");
	printf(",%s,%" PRIu64 ",%u,%u",
	       wait->wall_start ? format_rfc3339(wait->wall_start).text : "", wait->start,
	       thread->id.tid, thread->id.pid);
	print_csv_text(",", thread->name);
	print_csv_text(",", cgroup_path_of(thread));
	print_csv_text(",", cgroup_label(thread->id.cgroup).text);
	printf(",%u,%" PRIu64 ",%s,%s", wait->cpu, wait->length, wait->partial ? "true" : "false",
	       cause_names[main_cause(wait->causes)]);
	for (size_t i = 0; i < N_CAUSES; i++)
		printf(",%" PRIu64, wait->causes[i]);
	printf(",%" PRIu64 ",", wait->idle_elsewhere);
	if (!culprit) {
		puts(",,,");
		return;
	}
	if (culprit->thread)
		printf("%u", culprit->thread->id.tid);
	print_csv_text(",", culprit->thread ? culprit->thread->name : holder_label(culprit).text);
	print_csv_text(",", cgroup_path_of(culprit->thread));
	printf(",%" PRIu64 "\n", culprit->ns);
}

static void print_json_row(const struct wait_record *wait)
{
	CLEANUP(json_object_put) json_object *row = wait_to_json(wait);

	print_json_line(row);
}

static const struct format as_table = {print_table_heading, print_table_row};
static const struct format as_csv = {print_csv_heading, print_csv_row};
static const struct format as_json = {NULL, print_json_row};

static void print_heading_once(struct lister *lister)
{
	if (!lister->has_heading && lister->format->print_heading)
		lister->format->print_heading();
	lister->has_heading = true;
}

static int on_actor(void *userdata, const struct actor *actor, struct actor_view *view,
		    const struct actor_view *previous)
{
	struct lister *lister = userdata;

	view->selected = actor->info && selector_matches(&lister->query.selector, actor->info);
	lister->matched |= view->selected;
	return 0;
}

static int on_wait(void *userdata, const struct actor_view *view, const struct wait *wait)
{
	struct lister *lister = userdata;
	struct wait_record record;

	if (lister->over && wait->length <= lister->over)
		return 0;
	print_heading_once(lister);
	wait_record_init(&record, wait);
	record.host = json_get_text(wait->overview->header, "host");
	lister->format->print_row(&record);
	wait_record_done(&record);
	return ferror(stdout) ? -EIO : 0;
}

static int list_waits(struct lister *lister)
{
	const struct observer observer = {.on_actor = on_actor,
					  .on_wait = on_wait,
					  .wants_culprits = true,
					  .userdata = lister};
	CLEANUP(analysis_free) struct analysis *analysis = NULL;
	int r;

	r = analysis_new(&analysis) < 0 || analysis_add_observer(analysis, &observer) < 0
		    ? log_no_memory()
		    : query_analyse(&lister->query, analysis);
	if (r < 0)
		return r;
	if (!lister->matched && lister->query.selector.criteria)
		return log_no_match(&lister->query);
	print_heading_once(lister);

	warn_of_blind_spots(analysis_overview(analysis), "wait");
	return 0;
}

static int take_option(struct lister *lister, int code, const char *text)
{
	switch (code) {
	case OPTION_OVER:
		return duration_option("--over", text, 0, &lister->over);
	case OPTION_CSV:
		lister->format = &as_csv;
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
		WINDOW_OPTIONS,
		CLOCK_RATE_OPTION,
		WHO_OPTIONS,
		COMMON_OPTIONS,
	};
	int r;

	while ((r = next_option(invocation, ":h" WHO_SHORT_OPTIONS, options)) > 0)
		if (take_option(lister, r, optarg) < 0)
			return EXIT_USAGE;
	r = r ?: check_csv_option(invocation, lister->format);
	if (!lister->format)
		lister->format = invocation->json ? &as_json : &as_table;
	r = r < 0 ? EXIT_USAGE : query_open(&lister->query, invocation, false);
	return r != EXIT_SUCCESS ? r : query_status(&lister->query, list_waits(lister));
}

static int run(struct invocation *invocation)
{
	struct lister lister = {};
	int status = parse_and_list(invocation, &lister);

	query_done(&lister.query);
	return status;
}

const struct command waits_command = {
	.name = "waits",
	.summary = "Print a row for each wait, with its causes and its culprit",
	.arguments = "[OPTION...] [FILE...]",
	.help = QUERY_HELP
	"      --over TIME           Only waits that are longer than this\n"
	"      --csv                 Print CSV; --json prints an object on each line\n",
	.run = run,
};
