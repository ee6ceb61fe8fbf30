/* SPDX-License-Identifier: MIT */

#include <errno.h>
#include <limits.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/text.h"
#include "base/timestamp.h"
#include "client/commands/list/incidents.h"
#include "client/input/daemon-link.h"
#include "client/input/trace-input.h"
#include "client/options/command.h"
#include "control/protocol.h"
#include "history/directory.h"

enum {
	OPTION_DIR = FIRST_OWN_OPTION,
	OPTION_INCIDENTS,
};

static void print_table(const char *directory, const struct stored_file *files, size_t count)
{
	if (count == 0) {
		log_info("'%s' holds none of tracerd's rotating files.", directory);
		return;
	}
	printf("%-25s %9s %7s  %s\n", "START", "LENGTH", "SIZE", "FILE");
	for (const struct stored_file *file = files; file < files + count; file++) {
		printf("%-25s %9s %7s  ", format_local_time(file->start).text,
		       format_duration(file->length - file->length % NS_PER_SEC).text,
		       format_size(file->size).text);
		print_escaped(stdout, directory);
		printf("/%s\n", file->name.text);
	}
}

static void print_as_json(const char *directory, const struct stored_file *files, size_t count)
{
	CLEANUP(json_object_put) json_object *result = json_object_new_object();
	json_object *list = json_object_new_array();

	for (const struct stored_file *file = files; file < files + count; file++) {
		json_object *entry = json_object_new_object();
		char path[PATH_MAX + sizeof(file->name)];

		snprintf(path, sizeof(path), "%s/%s", directory, file->name.text);
		json_set_text(entry, "path", path);
		json_set_number(entry, "size", file->size);
		json_set_text(entry, "start", format_rfc3339(file->start).text);
		json_set_text(entry, "end", format_rfc3339(file->start + file->length).text);
		json_set_text(entry, "modified", format_rfc3339(file->modified).text);
		json_set_bool(entry, "complete", file->finished);
		json_append(list, entry);
	}
	json_set_text(result, "directory", directory);
	json_set(result, "files", list);
	print_json(result);
}

static int run(struct invocation *invocation)
{
	static const struct option options[] = {
		{"dir", required_argument, NULL, OPTION_DIR},
		{"incidents", no_argument, NULL, OPTION_INCIDENTS},
		COMMON_OPTIONS,
	};
	CLEANUP(json_object_put) json_object *status = NULL;
	CLEANUP(free) struct stored_file *files = NULL;
	const char *directory = NULL;
	bool incidents = false;
	size_t count = 0;
	int r;

	while ((r = next_option(invocation, ":h", options)) > 0)
		if (r == OPTION_DIR)
			directory = optarg;
		else
			incidents = true;
	if (r == 0 && optind < invocation->argc)
		r = log_error(EINVAL, "Unexpected argument '%s'. A directory goes after --dir.",
			      invocation->argv[optind]);
	if (r < 0)
		return EXIT_USAGE;

	if (!directory) {
		if (daemon_call(invocation->socket, INTERFACE ".GetStatus", &status) < 0) {
			log_info("'tracectl list --dir " DEFAULT_DIRECTORY "' needs no daemon.");
			return EXIT_FAILURE;
		}
		directory = json_get_text(status, "directory") ?: DEFAULT_DIRECTORY;
	}
	/* A daemon that has never recorded has not made its directory. */
	if ((!status || json_get_number(status, "files") > 0 || access(directory, F_OK) == 0) &&
	    list_stored_files(directory, &files, &count) < 0)
		return EXIT_FAILURE;

	if (incidents)
		return list_incidents(directory, invocation->json) < 0 ? EXIT_FAILURE
								       : EXIT_SUCCESS;
	if (invocation->json)
		print_as_json(directory, files, count);
	else
		print_table(directory, files, count);
	return EXIT_SUCCESS;
}

const struct command list_command = {
	.name = "list",
	.summary = "List the rotating files, oldest first",
	.arguments = "[OPTION...]",
	.help = "      --dir DIR             List this directory, without asking the daemon\n"
		"      --incidents           List what the triggers have saved instead\n",
	.run = run,
};
