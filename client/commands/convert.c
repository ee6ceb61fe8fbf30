/* SPDX-License-Identifier: MIT */

#include <errno.h>
#include <signal.h>

#include "base/log.h"
#include "client/commands/html-report/html-report.h"
#include "client/input/query.h"
#include "client/output/formats/conversion.h"
#include "client/output/leftover.h"
#include "client/output/result.h"

enum {
	OPTION_FORMAT = FIRST_OWN_OPTION
};

struct convert {
	struct query query;
	const char *path;
	bool force;
	const struct file_format *format;
};

static int take_option(struct convert *convert, int code, const char *text)
{
	switch (code) {
	case 'o':
		convert->path = text;
		return output_check_option(text);
	case 'f':
		convert->force = true;
		return 0;
	case OPTION_FORMAT:
		return format_option(text, &convert->format);
	default:
		return query_take_option(&convert->query, code, text);
	}
}

static int parse(struct invocation *invocation, struct convert *convert)
{
	static const struct option options[] = {
		{"output", required_argument, NULL, 'o'},
		{"force", no_argument, NULL, 'f'},
		{"format", required_argument, NULL, OPTION_FORMAT},
		WINDOW_OPTIONS,
		CLOCK_RATE_OPTION,
		WHO_OPTIONS,
		COMMON_OPTIONS,
	};
	int r;

	while ((r = next_option(invocation, ":ho:f" WHO_SHORT_OPTIONS, options)) > 0)
		if (take_option(convert, r, optarg) < 0)
			return -EINVAL;
	if (r < 0)
		return r;
	if (!convert->path)
		return log_error(EINVAL, "Say where to write with -o, such as -o report.html.");
	if (!convert->format)
		convert->format = format_for_path(convert->path);
	if (!convert->format)
		return log_error(EINVAL,
				 "The name '%s' does not say which format to write. Add "
				 "--format %s.",
				 convert->path, format_names());
	if (convert->format == &html_format) {
		convert->query.summaries = SUMMARIES_IF_EXPIRED;
		html_report_keep_warnings();
		return 0;
	}
	if (convert->query.who)
		return log_error(EINVAL,
				 "Only the HTML report can be about some threads. A trace keeps "
				 "them all, since the others are why those waited.");
	return 0;
}

static void print_result(const struct output *output, const struct event_counts *counts,
			 uint64_t left_out, bool json)
{
	CLEANUP(json_object_put) json_object *result = result_to_json(output, counts, left_out);

	if (json)
		fprintf(result_stream(output), "%s\n", json_format(result));
	else
		print_written(result_stream(output), output, counts, left_out, "");
}

static int write_trace(const struct convert *convert, struct output *output,
		       struct event_counts *ret_counts, uint64_t *ret_left_out)
{
	CLEANUP(conversion_free) struct conversion *conversion = NULL;
	int r = conversion_new(convert->format, convert->path,
			       source_has_several_hosts(convert->query.source), output_write,
			       output, &conversion);

	r = r ?: source_read(convert->query.source, conversion_write, conversion);
	r = r ?: conversion_finish(conversion);
	if (r >= 0)
		*ret_counts = conversion_counts(conversion, ret_left_out);
	return r;
}

static int write_output(struct convert *convert, bool json)
{
	CLEANUP(output_free) struct output *output = NULL;
	const struct caller caller = caller_identify();
	struct event_counts counts = {};
	uint64_t left_out = 0;
	int r;

	signal(SIGXFSZ, SIG_IGN);
	r = output_open(convert->path, convert->force, &caller, &output);
	if (r < 0)
		return r;
	leftover_set(output_unfinished_path(output));
	r = convert->format == &html_format ? write_html_report(&convert->query, output, &counts)
					    : write_trace(convert, output, &counts, &left_out);
	leftover_set(NULL);
	if (r >= 0 && source_is_corrupt(convert->query.source))
		r = log_error(EBADMSG,
			      output_is_stdout(output)
				      ? "The output ends at the damage."
				      : "No file was written, since the input is corrupt. With -o "
					"-, the sound part goes to standard output.");
	r = r ?: output_finish(output);
	if (r >= 0)
		print_result(output, &counts, left_out, json);
	return r;
}

static int run(struct invocation *invocation)
{
	struct convert convert = {};
	int status = parse(invocation, &convert) < 0 ? EXIT_USAGE
						     : query_open(&convert.query, invocation,
								  convert.format == &html_format);

	if (status == EXIT_SUCCESS)
		status = query_status(&convert.query, write_output(&convert, invocation->json));
	query_done(&convert.query);
	return status;
}

const struct command convert_command = {
	.name = "convert",
	.summary = "Write a trace as an HTML report, or in another program's format",
	.arguments = "[OPTION...] [FILE...] -o OUT",
	.help = "The options that choose threads are only for the HTML report.\n\n" QUERY_HELP
		"  -o, --output OUT          Where to write; - for standard output\n"
		"                            A name that ends in .zst or .gz is compressed\n"
		"  -f, --force               Replace OUT if it exists\n"
		"      --format FORMAT       html, fxt, packed, perfetto (.pftrace), json,\n"
		"                            systrace (.txt), schedviz (.tar.gz) or\n"
		"                            schedviz-proto (.binproto)\n",
	.run = run,
};
