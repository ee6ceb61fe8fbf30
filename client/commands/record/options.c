/* SPDX-License-Identifier: MIT */

#include "client/commands/record/options.h"

#include <errno.h>
#include <string.h>

#include "base/arguments.h"
#include "base/clock.h"
#include "base/log.h"
#include "base/timestamp.h"
#include "client/options/labels.h"
#include "client/output/output.h"
#include "control/protocol.h"
#include "model/labels.h"

/* A start that has only just passed is taken as now. */
#define START_GRACE NS_PER_SEC

const char record_help[] =
	"With a COMMAND, records the whole host from before it starts until it exits, unless\n"
	"a --duration ends sooner.\n"
	"\n" RECORDING_HELP
	"  -o, --output FILE         Where to write; - for standard output (./HOST-TIME.fxt)\n"
	"                            A name that ends in .zst or .gz is compressed\n"
	"                            One such as x.html gets that format, as with convert\n"
	"  -f, --force               Replace FILE if it exists\n" LABEL_HELP;

static const struct option long_options[] = {
	{"output", required_argument, NULL, 'o'},
	{"force", no_argument, NULL, 'f'},
	RECORDING_OPTIONS,
	LABEL_OPTIONS,
	COMMON_OPTIONS,
};

static int take_start(struct record_options *options, const char *text)
{
	uint64_t now = wall_time();

	if (parse_timestamp(text, now, &options->start_at) < 0)
		return log_error(EINVAL, "--start-at: '%s' is not a time such as %s.", text,
				 TIMESTAMP_EXAMPLES);
	if (options->start_at + START_GRACE < now)
		return log_error(EINVAL, "--start-at: %s has passed.",
				 format_local_time(options->start_at).text);
	return 0;
}

int recording_take_option(struct record_options *options, int code, const char *text)
{
	uint64_t size;

	switch (code) {
	case 'd':
		return duration_option("--duration", text, NS_PER_MS, &options->duration);
	case OPTION_START_AT:
		return take_start(options, text);
	case OPTION_CATEGORIES:
		if (categories_option(text, &options->categories) < 0)
			return -EINVAL;
		json_set(options->request, "categories", categories_to_json(&options->categories));
		return 0;
	case OPTION_STACKS:
		json_set_bool(options->request, "stacks", true);
		return 0;
	default:
		if (size_option("--buffer-size", text, MIN_BUFFER_SIZE, MAX_BUFFER_SIZE, &size) < 0)
			return -EINVAL;
		json_set_number(options->request, "buffer_size", size);
		return 0;
	}
}

static int take_option(struct record_options *options, int code, const char *text)
{
	switch (code) {
	case 'o':
		options->output = text;
		return output_check_option(text);
	case 'f':
		options->force = true;
		return 0;
	case 'd':
	case OPTION_START_AT ... OPTION_BUFFER_SIZE:
		return recording_take_option(options, code, text);
	default:
		return labels_take_option(json_get(options->request, "labels", json_type_object),
					  code, text);
	}
}

/* Its pid would not do: the trace has those of the host, and this may be a container. */
static void add_command_mark(struct record_options *options, json_object *labels)
{
	char property[sizeof(COMMAND_PROPERTY) + sizeof(options->command_mark)];

	snprintf(options->command_mark, sizeof(options->command_mark), "tracectl:%06x",
		 (unsigned)(boot_time() & 0xffffff));
	snprintf(property, sizeof(property), COMMAND_PROPERTY "=%s", options->command_mark);
	labels_add_property(labels, property);
}

int record_options_parse(struct invocation *invocation, const char *creator,
			 struct record_options *options)
{
	json_object *labels = json_object_new_object();
	char **rest;
	int r;

	json_set_text(labels, "creator", creator);
	json_set(options->request, "labels", labels);
	while ((r = next_option(invocation, "+:hd:o:f", long_options)) > 0)
		if (take_option(options, r, optarg) < 0)
			return -EINVAL;
	if (r < 0)
		return r;

	rest = invocation->argv + optind;
	if (*rest && strcmp(rest[-1], "--") != 0)
		return log_error(EINVAL,
				 "Unexpected argument '%s'. A command goes after '--', a duration "
				 "after --duration and a file after -o.",
				 *rest);
	if (!*rest && strcmp(rest[-1], "--") == 0)
		return log_error(EINVAL, "A command must follow '--'.");
	options->command = *rest ? rest : NULL;
	if (options->command)
		add_command_mark(options, labels);

	if (!options->duration && !options->command)
		options->duration = DEFAULT_RECORDING_DURATION;
	if (options->duration)
		json_set_number(options->request, "duration_ns", options->duration);
	return 0;
}
