/* SPDX-License-Identifier: MIT */

#include "daemon/config/config.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

#include "daemon/config/file.h"

#define DROP_IN_SUFFIX ".conf"

/* By falling precedence. */
static const char *const standard_places[] = {
	DEFAULT_CONFIG,
	"/run/tracerd.conf",
	"/usr/local/lib/tracerd.conf",
	"/usr/lib/tracerd.conf",
};

struct loading {
	const char *const *places;
	size_t n_places;
	FILE *trail;
	struct settings settings;
	struct problem *problem;
	bool failed;
};

static void complain(struct loading *loading, const char *path)
{
	problem_add(loading->problem, "Cannot read %s: %m.", path);
	loading->failed = true;
}

/* Returns whether it exists. */
static bool read_file(struct loading *loading, const char *path, bool required)
{
	/* A reload must not wait for a pipe that nobody writes to. */
	int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
	CLEANUP(fclose) FILE *file = NULL;

	if (fd < 0 && errno == ENOENT && !required)
		return false;
	if (fd < 0 || fcntl(fd, F_SETFL, 0) < 0 || !(file = fdopen(fd, "r"))) {
		complain(loading, path);
		close_fd(fd);
		return true;
	}
	if (loading->trail)
		fprintf(loading->trail, "# %s\n", path);
	if (config_file_read(file, path, &loading->settings, loading->problem) < 0)
		loading->failed = true;
	return true;
}

static bool is_drop_in(const char *name)
{
	const char *suffix = strrchr(name, '.');

	return name[0] != '.' && suffix && strcmp(suffix, DROP_IN_SUFFIX) == 0;
}

/* Adds their paths under their names, unless a name is there already. */
static void find_drop_ins(struct loading *loading, const char *place, json_object *paths)
{
	CLEANUP(closedir) DIR *directory = NULL;
	char path[PATH_MAX + NAME_MAX + 4];
	const struct dirent *entry;

	snprintf(path, sizeof(path), "%s.d", place);
	directory = opendir(path);
	if (!directory && errno != ENOENT && errno != ENOTDIR)
		complain(loading, path);
	while (directory && (entry = readdir(directory))) {
		if (!is_drop_in(entry->d_name) || json_get_text(paths, entry->d_name))
			continue;
		snprintf(path, sizeof(path), "%s.d/%s", place, entry->d_name);
		json_set(paths, entry->d_name, json_object_new_string(path));
	}
}

static int compare_names(const void *a, const void *b)
{
	return strcmp(basename(json_object_get_string(*(json_object *const *)a)),
		      basename(json_object_get_string(*(json_object *const *)b)));
}

static int read_drop_ins(struct loading *loading)
{
	CLEANUP(json_object_put) json_object *paths = json_object_new_object();
	CLEANUP(json_object_put) json_object *sorted = json_object_new_array();

	if (!paths || !sorted)
		return problem_add(loading->problem, "Out of memory.");
	for (size_t i = 0; i < loading->n_places; i++)
		find_drop_ins(loading, loading->places[i], paths);
	json_object_object_foreach(paths, name, path) {
		(void)name;
		json_append(sorted, json_object_get(path));
	}
	json_object_array_sort(sorted, compare_names);
	for (size_t i = 0; i < json_length(sorted); i++)
		read_file(loading, json_text_at(sorted, i), true);
	return 0;
}

int config_load(const struct options *options, FILE *trail, struct settings *ret,
		struct problem *problem)
{
	struct loading loading = {
		.places = options->config ? &options->config : standard_places,
		.n_places = options->config ? 1 : ELEMENTS(standard_places),
		.trail = trail,
		.problem = problem,
	};

	settings_init(&loading.settings);
	for (size_t i = 0; i < loading.n_places; i++)
		if (read_file(&loading, loading.places[i], options->config))
			break;
	if (read_drop_ins(&loading) < 0 || options_apply(options, &loading.settings, problem) < 0 ||
	    loading.failed || triggers_check(&loading.settings.triggers, problem) < 0) {
		settings_done(&loading.settings);
		return -EINVAL;
	}
	loading.settings.store.limits.n_triggers = loading.settings.triggers.count;
	*ret = loading.settings;
	return 0;
}
