/* SPDX-License-Identifier: MIT */

#include <errno.h>
#include <signal.h>

#include "base/arguments.h"
#include "base/log.h"
#include "base/timestamp.h"
#include "client/input/history-input.h"
#include "client/input/source.h"
#include "client/options/labels.h"
#include "client/options/window.h"
#include "client/output/formats/conversion.h"
#include "client/output/leftover.h"
#include "client/output/output.h"
#include "client/output/result.h"
#include "client/output/stall-guard.h"
#include "history/excerpt.h"

#define DEFAULT_TIMEOUT NS_PER_MINUTE

enum {
	OPTION_DIR = FIRST_OWN_OPTION,
	OPTION_TIMEOUT
};

struct snapshot {
	const char *socket, *directory;
	struct window_options window_options;
	struct window window;
	json_object *labels;
	const char *path;
	bool force;
	uint64_t timeout;
	struct caller caller;

	struct output *output;
	struct excerpt excerpt;
	struct coverage coverage;
};

static int take_option(struct snapshot *snapshot, int code, const char *text)
{
	switch (code) {
	case 'o':
		snapshot->path = text;
		if (format_for_path(text) && format_for_path(text) != fxt_codec.format)
			return log_error(EINVAL,
					 "A snapshot is FXT. For %s, give the same window to "
					 "'tracectl convert'.",
					 text);
		return output_check_option(text);
	case 'f':
		snapshot->force = true;
		return 0;
	case OPTION_DIR:
		snapshot->directory = text;
		return 0;
	case OPTION_TIMEOUT:
		return duration_option("--timeout", text, 100 * NS_PER_MS, &snapshot->timeout);
	default:
		return window_take_option(&snapshot->window_options, code, text)
			       ? 0
			       : labels_take_option(snapshot->labels, code, text);
	}
}

static int parse(struct invocation *invocation, struct snapshot *snapshot)
{
	static const struct option options[] = {
		{"output", required_argument, NULL, 'o'},
		{"force", no_argument, NULL, 'f'},
		{"dir", required_argument, NULL, OPTION_DIR},
		{"timeout", required_argument, NULL, OPTION_TIMEOUT},
		WINDOW_OPTIONS,
		LABEL_OPTIONS,
		COMMON_OPTIONS,
	};
	int r;

	json_set_text(snapshot->labels, "creator", snapshot->caller.name);
	while ((r = next_option(invocation, ":ho:f", options)) > 0)
		if (take_option(snapshot, r, optarg) < 0)
			return -EINVAL;
	snapshot->socket = invocation->socket;
	if (r == 0 && optind < invocation->argc)
		return log_error(EINVAL,
				 "Unexpected argument '%s'. A length goes after --last, a "
				 "directory after --dir, and the output after -o.",
				 invocation->argv[optind]);
	return r
		       ?: window_resolve(&snapshot->window_options, !snapshot->directory,
					 &snapshot->window);
}

static int begin(void *userdata, const json_object *header, const struct event *clock)
{
	struct snapshot *snapshot = userdata;
	int r;

	r = snapshot->path ? output_open(snapshot->path, snapshot->force, &snapshot->caller,
					 &snapshot->output)
			   : output_open_default(json_get_text(header, "host"), clock->wall_time,
						 &snapshot->caller, &snapshot->output);
	if (r >= 0)
		leftover_set(output_unfinished_path(snapshot->output));
	return r;
}

static int write_out(void *userdata, const void *data, size_t size)
{
	return output_write(((struct snapshot *)userdata)->output, data, size);
}

static int take_events(void *userdata, const struct event *events, size_t count)
{
	int r = excerpt_write(userdata, events, count);

	stall_guard_feed();
	if (r == ERROR_SEVERAL_HOSTS)
		return log_error(
			r,
			"That window has files from more than one host, and a snapshot holds one.");
	return r == -ENOMEM ? log_no_memory() : r;
}

static int copy_window(struct snapshot *snapshot)
{
	const struct source_request request = {snapshot->socket, .directory = snapshot->directory,
					       &snapshot->window, &snapshot->window_options};
	CLEANUP(source_free) struct source *source = NULL;
	int r;

	snapshot->excerpt = (struct excerpt){snapshot->labels, begin, write_out, snapshot};
	r = source_open(&request, &source) ?: source_read(source, take_events, &snapshot->excerpt);
	if (r < 0)
		return r;
	snapshot->coverage = *source_coverage(source);
	return excerpt_finish(&snapshot->excerpt);
}

static int cut(struct snapshot *snapshot)
{
	int r;

	signal(SIGXFSZ, SIG_IGN);
	stall_guard_start(snapshot->timeout);
	r = copy_window(snapshot);
	/* The rotating files are closed by now, and syncing a large output may take a while. */
	stall_guard_stop();
	leftover_set(NULL);
	return r ?: output_finish(snapshot->output);
}

static void print_result(const struct snapshot *snapshot, bool json)
{
	const struct coverage *coverage = &snapshot->coverage;
	uint64_t duration = snapshot->excerpt.end - snapshot->excerpt.start;
	CLEANUP(json_object_put) json_object *result = NULL;
	FILE *out = result_stream(snapshot->output);
	char extent[128];

	if (!json) {
		snprintf(extent, sizeof(extent), " in %s from %s", format_duration(duration).text,
			 format_local_time(coverage->earliest).text);
		print_written(out, snapshot->output, &snapshot->excerpt.counts, 0, extent);
		return;
	}
	result = result_to_json(snapshot->output, &snapshot->excerpt.counts, 0);
	json_set_number(result, "duration_ns", duration);
	json_set_text(result, "start", format_rfc3339(coverage->earliest).text);
	json_set_text(result, "end", format_rfc3339(coverage->latest).text);
	json_set(result, "missing", holes_to_json(coverage));
	fprintf(out, "%s\n", json_format(result));
}

static int run(struct invocation *invocation)
{
	CLEANUP(json_object_put) json_object *labels = json_object_new_object();
	struct snapshot snapshot = {
		.labels = labels, .timeout = DEFAULT_TIMEOUT, .caller = caller_identify()};
	int r;

	if (parse(invocation, &snapshot) < 0)
		return EXIT_USAGE;
	r = cut(&snapshot);
	if (r >= 0)
		print_result(&snapshot, invocation->json);
	excerpt_done(&snapshot.excerpt);
	output_free(snapshot.output);
	return r < 0 ? EXIT_FAILURE : EXIT_SUCCESS;
}

const struct command snapshot_command = {
	.name = "snapshot",
	.summary = "Cut a stretch of the past out of the rotating files, into one file",
	.arguments = "[OPTION...]",
	.help = WINDOW_HELP
	"      --dir DIR             Read this directory, without the daemon\n"
	"  -o, --output FILE         Where to write; - for standard output (./HOST-TIME.fxt)\n"
	"                            A name that ends in .zst or .gz is compressed\n"
	"  -f, --force               Replace FILE if it exists\n"
	"      --timeout TIME        Give up after this long without progress (1min)\n" LABEL_HELP,
	.run = run,
};
