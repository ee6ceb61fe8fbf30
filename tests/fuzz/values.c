/* SPDX-License-Identifier: MIT */

/* What people type: times, sizes, lists and patterns, and the files that hold them. */

#include <string.h>

#include "analysis/label.h"
#include "analysis/selector.h"
#include "base/timestamp.h"
#include "channel/patterns.h"
#include "client/commands/fleet/summary.h"
#include "client/input/host-list.h"
#include "client/input/manifest.h"
#include "daemon/config/file.h"
#include "model/labels.h"
#include "tests/fuzz/fuzz.h"

#define NOW (UINT64_C(1798207387) * NS_PER_SEC)

static void check_numbers(const char *text)
{
	uint64_t value, again;
	int64_t integer;

	if (parse_duration(text, &value) >= 0) {
		require(parse_duration(format_exact_duration(value).text, &again) >= 0 &&
				again == value,
			"a duration does not read back");
		format_duration(value);
	}
	if (parse_size(text, &value) >= 0) {
		require(parse_size(format_exact_size(value).text, &again) >= 0 && again == value,
			"a size does not read back");
		format_size(value);
	}
	if (parse_timestamp(text, NOW, &value) >= 0) {
		require(parse_timestamp(format_rfc3339(value).text, NOW, &again) >= 0 &&
				again == value,
			"a time does not read back");
		format_local_milliseconds(value);
	}
	if (parse_integer(text, &integer) >= 0)
		require(integer == strtoll(text, NULL, 10), "an integer is misread");
}

/* The text is a pattern up to its first newline, and the rest is a cgroup's path. */
static void check_names(char *text)
{
	const char *pattern = strsep(&text, "\n"), *path = text ?: "/";
	CLEANUP(cgroup_info_unref)
	struct cgroup_info *cgroup = cgroup_info_new(1, path, strlen(path), NULL);
	CLEANUP(thread_info_unref)
	struct thread_info *thread =
		thread_info_new(&(struct thread_identity){1, 1, .cgroup = cgroup}, "name", "name");
	struct categories categories = {};

	cgroup_label(cgroup);
	if (categories_add(&categories, pattern) >= 0)
		patterns_match(categories.programs, path);
	for (int kind = 0; kind < N_CRITERION_KINDS; kind++) {
		struct selector selector = {};

		if (selector_add(&selector, kind, pattern) >= 0)
			selector_matches(&selector, thread);
		selector_done(&selector);
	}
}

void fuzz_values(const uint8_t *data, size_t size)
{
	CLEANUP(free) char *text = strndup((const char *)data, size);
	CLEANUP(json_object_put) json_object *labels = json_object_new_object();

	check_numbers(text);
	labels_add_property(labels, text);
	check_names(text);
}

static void read_configuration(const char *path)
{
	CLEANUP(settings_done) struct settings settings;
	CLEANUP(fclose) FILE *file = fopen(path, "re");
	struct problem problem = {};

	settings_init(&settings);
	if (config_file_read(file, path, &settings, &problem) < 0 ||
	    triggers_check(&settings.triggers, &problem) < 0)
		return;
	settings_print(&settings, stdout);
	triggers_print(&settings.triggers, stdout);
}

static void read_hosts(const char *path)
{
	CLEANUP(json_object_put) json_object *names = json_object_new_object();
	char option[64];

	snprintf(option, sizeof(option), "@%s", path);
	host_list_add(names, option);
	json_object_object_foreach(names, name, nothing)
		require(!nothing && *name != '-' && !strpbrk(name, "/$`'\" ;"),
			"an unsafe name was taken");
}

static void read_manifest(const char *path)
{
	CLEANUP(json_object_put) json_object *manifest = NULL;
	char directory[] = "/tmp/fuzz-XXXXXX", link[64];

	require(mkdtemp(directory) != NULL, "no directory");
	snprintf(link, sizeof(link), "%s/" MANIFEST_NAME, directory);
	if (symlink(path, link) == 0 && manifest_load(directory, &manifest) >= 0) {
		log_fleet_warnings(manifest);
		print_fleet_files(manifest, directory);
		print_fleet_status(manifest);
	}
	unlink(link);
	rmdir(directory);
}

void fuzz_documents(const uint8_t *data, size_t size)
{
	const char *path = fuzz_file(data, size);

	read_configuration(path);
	read_hosts(path);
	if (size > 0 && *data == '{')
		read_manifest(path);
}
