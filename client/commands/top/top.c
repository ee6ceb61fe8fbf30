/* SPDX-License-Identifier: MIT */

#include <errno.h>
#include <string.h>

#include "base/arguments.h"
#include "base/log.h"
#include "client/commands/top/screen.h"
#include "client/input/daemon-link.h"
#include "client/input/private-daemon.h"
#include "client/input/query.h"
#include "client/output/findings-json.h"
#include "client/output/findings.h"
#include "client/output/rows.h"
#include "client/output/stall-rows.h"
#include "codec/codec.h"
#include "control/protocol.h"
#include "model/categories.h"
#include "stream/pipeline.h"

#define DEFAULT_INTERVAL (2 * NS_PER_SEC)
#define DEFAULT_ROWS 10
#define SHORT_LIST 3
/* For the first groupings, in their order. */
#define VIEW_KEYS "tpgc"
#define KEYS_HELP "Keys: t threads, p processes, g cgroups, c CPUs, q quits.\n"

enum {
	OPTION_BY = FIRST_OWN_OPTION,
	OPTION_INTERVAL,
	OPTION_COUNT,
	OPTION_CATEGORIES,
};

struct top {
	struct query query;
	enum grouping grouping;
	struct categories categories;
	uint64_t interval;
	int64_t frames_left; /* negative for no end */
	bool json, on_screen;

	int fd;
	struct report *report;
	uint64_t next_frame;
	char *views[N_GROUPINGS]; /* of the last frame, so that a key takes effect at once */
};

static int print_view(const struct top *top, enum grouping grouping, const struct tally *total,
		      FILE *out)
{
	CLEANUP(rows_done) struct rows rows = {};
	const struct stall_list *stalls = &report_digest(top->report)->notable;
	size_t default_rows = top->on_screen ? screen_rows() : DEFAULT_ROWS;
	int r;

	print_overview(top->report, out);
	print_wait_summary(top->report, total, out);
	fputs(top->on_screen ? KEYS_HELP "\n" : "\n", out);
	r = print_worst_waits(top->report, SHORT_LIST, out);
	fputc('\n', out);
	r = r ?: print_worst_stalls(stalls, SHORT_LIST, false, out);
	fputs(stalls->count > 0 ? "\n" : "", out);
	r = r ?: rows_init(&rows, top->report, grouping);
	return r ?: rows_print(&rows, top->query.limit ?: default_rows, false, out);
}

static int draw_views(struct top *top, const struct tally *total)
{
	for (enum grouping grouping = 0; grouping < N_GROUPINGS; grouping++) {
		size_t size;
		FILE *out;
		int r;

		if (!report_has_grouping(top->report, grouping))
			continue;
		free(TAKE(top->views[grouping]));
		out = open_memstream(&top->views[grouping], &size);
		if (!out)
			return log_no_memory();
		r = print_view(top, grouping, total, out);
		if (fclose(out) != 0 || r < 0)
			return r ?: log_no_memory();
	}
	screen_draw(top->views[top->grouping]);
	return 0;
}

static int print_json_frame(const struct top *top, const struct tally *total)
{
	CLEANUP(json_object_put) json_object *frame = json_object_new_object();
	json_object *sums = json_object_new_object(), *list = json_object_new_array();
	CLEANUP(rows_done) struct rows rows = {};
	int r = rows_init(&rows, top->report, top->grouping);

	json_set_overview(frame, top->report);
	json_set_tally(sums, total, analysis_overview(report_analysis(top->report)));
	json_set(frame, "total", sums);
	json_set(frame, "worst_waits", worst_waits_to_json(top->report));
	json_set(frame, "stalls",
		 stalls_to_json(&report_digest(top->report)->notable,
				top->query.limit ?: DEFAULT_ROWS));
	for (size_t i = 0; r >= 0 && i < MIN(rows.count, top->query.limit ?: DEFAULT_ROWS); i++)
		json_append(list, row_to_json(&rows, i));
	json_set(frame, rows_key(&rows), list);
	if (r >= 0)
		print_json_line(frame);
	return r;
}

static int show_frame(struct top *top)
{
	struct tally total = {};
	int r;

	if (report_checkpoint(top->report) < 0 || report_total(top->report, &total) < 0)
		r = log_no_memory();
	else if (top->json)
		r = print_json_frame(top, &total);
	else if (top->on_screen)
		r = draw_views(top, &total);
	else if ((r = print_view(top, top->grouping, &total, stdout)) >= 0 && top->frames_left != 1)
		putchar('\n');
	tally_done(&total);
	report_restart(top->report);
	top->frames_left--;
	return r ?: fflush(stdout) == 0 ? 0 : -EIO;
}

static int take_events(void *userdata, const struct event *events, size_t count)
{
	struct top *top = userdata;
	int r = 0;

	for (size_t done = 0, n; r >= 0 && done < count && top->frames_left != 0; done += n) {
		top->next_frame = top->next_frame ?: events[done].time + top->interval;
		for (n = 1; done + n < count && events[done + n - 1].time < top->next_frame;)
			n++;
		if (analysis_write(report_analysis(top->report), events + done, n) < 0)
			return log_no_memory();
		if (events[done + n - 1].time >= top->next_frame) {
			top->next_frame = events[done + n - 1].time + top->interval;
			r = show_frame(top);
		}
	}
	return r ?: top->frames_left == 0 ? SINK_SATISFIED : 0;
}

static ssize_t read_stream(void *userdata, void *buffer, size_t size)
{
	struct top *top = userdata;
	int key;

	while ((key = screen_wait(top->fd)) != 0) {
		const char *view = strchr(VIEW_KEYS, key);

		if (key == KEY_QUIT)
			return -ECANCELED;
		if (view)
			top->grouping = view - VIEW_KEYS;
		if (top->views[top->grouping])
			screen_draw(top->views[top->grouping]);
	}
	return read_from_fd(&top->fd, buffer, size);
}

static int watch(struct top *top)
{
	CLEANUP(pipeline_done) struct pipeline pipeline = {};
	struct trace_outcome outcome;
	int r;

	if (report_new(&(struct report_options){&top->query.selector, NULL, SHORT_LIST,
						.with_stalls = true, .with_cpus = true,
						.sum_by = grouping_sum_by(top->grouping)},
		       &top->report) < 0 ||
	    pipeline_init(&pipeline, NULL, take_events, top) < 0)
		return log_no_memory();

	screen_begin(top->on_screen);
	if (top->on_screen)
		screen_draw("Measuring.");
	r = trace_read(read_stream, top, pipeline_write, &pipeline, &outcome);
	screen_end();

	if (r >= 0 && top->frames_left != 0 && outcome.error != -ECANCELED)
		return log_error(EPIPE, "tracerd has stopped sending events.");
	return r;
}

static int take_option(struct top *top, int code, const char *text)
{
	switch (code) {
	case OPTION_BY:
		return grouping_option(text, "", &top->grouping);
	case OPTION_INTERVAL:
		return duration_option("--interval", text, NS_PER_SEC, &top->interval);
	case OPTION_CATEGORIES:
		return categories_option(text, &top->categories);
	case OPTION_COUNT:
		if (parse_integer(text, &top->frames_left) < 0 || top->frames_left < 1)
			return log_error(EINVAL, "--count: '%s' is not a number of updates.", text);
		return 0;
	default:
		return query_take_option(&top->query, code, text);
	}
}

static int parse_and_watch(struct invocation *invocation, struct top *top)
{
	static const struct option options[] = {
		{"by", required_argument, NULL, OPTION_BY},
		{"interval", required_argument, NULL, OPTION_INTERVAL},
		{"count", required_argument, NULL, OPTION_COUNT},
		{"categories", required_argument, NULL, OPTION_CATEGORIES},
		LIMIT_OPTION,
		WHO_OPTIONS,
		COMMON_OPTIONS,
	};
	CLEANUP(json_object_put) json_object *request = json_object_new_object();
	pid_t private_daemon = 0;
	int r;

	while ((r = next_option(invocation, ":h" WHO_SHORT_OPTIONS, options)) > 0)
		if (take_option(top, r, optarg) < 0)
			return EXIT_USAGE;
	if (r < 0 || expect_arguments(invocation, 0) < 0)
		return EXIT_USAGE;
	top->json = invocation->json;
	/* What is drawn is gone afterwards, which is no use with a count. */
	top->on_screen = !top->json && top->frames_left < 0 && isatty(STDOUT_FILENO) &&
			 strcmp(getenv("TERM") ?: "", "dumb") != 0;

	json_set(request, "categories", categories_to_json(&top->categories));
	top->fd = connect_or_start_daemon(invocation->socket, "top", &private_daemon);
	r = top->fd < 0 ? top->fd
			: daemon_call_on(top->fd, INTERFACE ".Record", request, true, NULL);
	r = r ?: watch(top);
	close_fd(top->fd);
	private_daemon_stop(private_daemon);
	return r < 0 ? EXIT_FAILURE : EXIT_SUCCESS;
}

static int run(struct invocation *invocation)
{
	struct top top = {.interval = DEFAULT_INTERVAL, .frames_left = -1};
	int status = parse_and_watch(invocation, &top);

	for (size_t i = 0; i < N_GROUPINGS; i++)
		free(top.views[i]);
	report_free(top.report);
	query_done(&top.query);
	return status;
}

const struct command top_command = {
	.name = "top",
	.summary = "Show who is waiting most, as it happens",
	.arguments = "[OPTION...]",
	.help = "      --by WHAT             thread, process, cgroup, unit, pod, workload, "
		"namespace or cpu\n"
		"                            (thread)\n"
		"      --interval TIME       How long each update covers (2s)\n"
		"      --count N             Print this many updates, and exit\n"
		"      --categories LIST     sched, or irq for interrupts as well (sched)\n"
		"      --limit N|all         How many rows an update has\n" WHO_HELP,
	.run = run,
};
