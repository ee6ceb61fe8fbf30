/* SPDX-License-Identifier: MIT */

#include "client/input/manifest.h"

#include <errno.h>
#include <limits.h>
#include <string.h>

#include "base/io.h"
#include "base/log.h"
#include "base/replacement.h"
#include "base/timestamp.h"
#include "client/input/host-list.h"

#define MANIFEST_VERSION 1
#define HOSTS_NAMED 5
#define MAX_MANIFEST_SIZE (256 * MIB)

static const char *const state_names[N_HOST_STATES] = {"pending", "ok", "partial", "failed"};

json_object *manifest_new(const char *kind, json_object *labels)
{
	json_object *manifest = json_object_new_object();

	json_set_number(manifest, "manifest_version", MANIFEST_VERSION);
	json_set_text(manifest, "kind", kind);
	json_set(manifest, "start", NULL);
	json_set(manifest, "end", NULL);
	json_set(manifest, "labels", json_object_get(labels));
	json_set(manifest, "hosts", json_object_new_array());
	return manifest;
}

static void make_path(const char *directory, char path[static PATH_MAX])
{
	snprintf(path, PATH_MAX, "%s/" MANIFEST_NAME, directory);
}

bool manifest_exists(const char *directory)
{
	char path[PATH_MAX];

	make_path(directory, path);
	return access(path, F_OK) == 0;
}

static int check_manifest(const char *path, const json_object *manifest)
{
	const json_object *hosts = manifest_hosts(manifest);
	uint64_t version = json_get_number(manifest, "manifest_version");

	if (version > MANIFEST_VERSION)
		return log_error(EPROTONOSUPPORT,
				 "%s has a newer format. Upgrade tracectl to read it.", path);
	if (version == 0 || !hosts || !json_get_text(manifest, "kind"))
		return log_error(EBADMSG, "%s is not a manifest of 'tracectl fleet'.", path);
	for (size_t i = 0; i < json_length(hosts); i++)
		if (!host_name_is_safe(host_name(json_object_array_get_idx(hosts, i))))
			return log_error(EBADMSG, "%s: '%.300s' is not a host's name.", path,
					 host_name(json_object_array_get_idx(hosts, i)));
	return 0;
}

int manifest_load(const char *directory, json_object **ret)
{
	CLEANUP(json_object_put) json_object *manifest = NULL;
	CLEANUP(free) char *text = NULL;
	char path[PATH_MAX];
	ssize_t size;
	int r;

	make_path(directory, path);
	size = read_whole_file(path, MAX_MANIFEST_SIZE, &text);
	if (size < 0)
		return log_error((int)size, "Cannot read %s: %m", path);
	if (json_parse_object(text, size, &manifest) < 0)
		return log_error(
			EBADMSG,
			"%s is not a JSON object. Without it, name the hosts' files one by one.",
			path);
	r = check_manifest(path, manifest);
	if (r >= 0)
		*ret = TAKE(manifest);
	return r;
}

int manifest_save(const char *directory, json_object *manifest)
{
	CLEANUP(free) char *text = NULL;
	char path[PATH_MAX];
	int r;

	if (asprintf(&text, "%s\n", json_format_pretty(manifest)) < 0)
		return log_no_memory();
	make_path(directory, path);
	r = replace_file(path, text, strlen(text), 0640, true);
	return r < 0 ? log_error(r, "Cannot write %s: %m", path) : 0;
}

struct window manifest_window(const json_object *manifest)
{
	struct window window = {};

	if (parse_timestamp(json_get_text(manifest, "start") ?: "", 0, &window.since) < 0 ||
	    parse_timestamp(json_get_text(manifest, "end") ?: "", 0, &window.until) < 0)
		return (struct window){};
	return window;
}

void manifest_set_window(json_object *manifest, const struct window *window)
{
	json_set_text(manifest, "start", window->until ? format_rfc3339(window->since).text : NULL);
	json_set_text(manifest, "end", window->until ? format_rfc3339(window->until).text : NULL);
}

json_object *manifest_hosts(const json_object *manifest)
{
	return json_get(manifest, "hosts", json_type_array);
}

json_object *manifest_add_host(json_object *manifest, const char *name)
{
	CLEANUP(json_object_put) json_object *host = json_object_new_object();
	json_object *hosts = manifest_hosts(manifest);

	json_set_text(host, "host", name);
	host_set_state(host, HOST_PENDING, NULL);
	json_set(host, "clock_offset_ns", NULL);
	json_set(host, "clock_uncertainty_ns", NULL);
	return host && hosts && json_object_array_add(hosts, host) == 0 ? TAKE(host) : NULL;
}

const char *host_name(const json_object *host)
{
	return json_get_text(host, "host") ?: "";
}

enum host_state host_state(const json_object *host)
{
	for (enum host_state state = 0; state < N_HOST_STATES; state++)
		if (strcmp(json_get_text(host, "state") ?: "", state_names[state]) == 0)
			return state;
	return HOST_FAILED;
}

void host_set_state(json_object *host, enum host_state state, const char *error)
{
	json_set_text(host, "state", state_names[state]);
	json_set_text(host, "error", error);
}

bool host_has_file(const json_object *host)
{
	return json_get_text(host, "file") &&
	       (host_state(host) == HOST_OK || host_state(host) == HOST_PARTIAL);
}

bool host_lacks_file(const json_object *host)
{
	return !host_has_file(host);
}

/* From the name, which has been checked, and not from what the entry says. */
char *host_file_path(const char *directory, const json_object *host)
{
	char *path;

	return asprintf(&path, "%s/%s" HOST_FILE_SUFFIX, directory, host_name(host)) < 0 ? NULL
											 : path;
}

bool host_has_summaries(const json_object *host)
{
	return json_get_text(host, "summary_file");
}

char *host_summary_path(const char *directory, const json_object *host)
{
	char *path;

	return asprintf(&path, "%s/%s%s", directory, host_name(host),
			stored_formats[STORED_SUMMARY].extension) < 0
		       ? NULL
		       : path;
}

bool host_clock_is_known(const json_object *host)
{
	return json_get(host, "clock_offset_ns", json_type_int);
}

void host_set_clock(json_object *host, int64_t offset, uint64_t uncertainty)
{
	json_set_integer(host, "clock_offset_ns", offset);
	json_set_number(host, "clock_uncertainty_ns", uncertainty);
}

static int64_t clock_offset(const json_object *host)
{
	return json_object_get_int64(json_get(host, "clock_offset_ns", json_type_int));
}

static uint64_t magnitude(int64_t number)
{
	return number < 0 ? -(uint64_t)number : (uint64_t)number;
}

/* NTP does better than a few round trips through ssh, so only a proven offset is corrected. */
int64_t host_clock_correction(const json_object *host)
{
	int64_t offset = clock_offset(host);

	return magnitude(offset) > json_get_number(host, "clock_uncertainty_ns") ? offset : 0;
}

struct short_text format_host_clock(const json_object *host)
{
	struct short_text out = {};

	if (host_clock_is_known(host))
		snprintf(out.text, sizeof(out.text), "%c%.20s ±%.20s",
			 clock_offset(host) < 0 ? '-' : '+',
			 format_duration(magnitude(clock_offset(host))).text,
			 format_duration(json_get_number(host, "clock_uncertainty_ns")).text);
	return out;
}

struct host_names name_hosts(const json_object *manifest, bool (*test)(const json_object *host))
{
	const json_object *hosts = manifest_hosts(manifest);
	struct host_names names = {};

	for (size_t i = 0; i < json_length(hosts); i++) {
		const json_object *host = json_object_array_get_idx(hosts, i);
		size_t length = strlen(names.text);

		if (test(host) && ++names.count <= HOSTS_NAMED + 1)
			snprintf(names.text + length, sizeof(names.text) - length, "%s%.64s",
				 length ? ", " : "",
				 names.count <= HOSTS_NAMED ? host_name(host) : "...");
	}
	return names;
}
