/* SPDX-License-Identifier: MIT */

#include "model/cgroup-path.h"

#include <stdio.h>
#include <string.h>

#include "base/macros.h"

#define MIN_UID_LENGTH 32
#define PODMAN_POD "podman-pod"

bool cgroup_is_within(const char *path, const char *ancestor)
{
	size_t length = strlen(ancestor);

	return strncmp(path, ancestor, length) == 0 &&
	       (path[length] == '\0' || path[length] == '/' || strcmp(ancestor, "/") == 0);
}

/* .../kubepods/burstable/podUID, or with systemd's driver .../kubepods-burstable-podUID.slice */
struct pod_uid cgroup_pod_uid(const char *path)
{
	const char *at = strstr(path, "kubepods");
	struct pod_uid uid = {};

	while (at && (at = strstr(at + 1, "pod"))) {
		const char *start = at + strlen("pod");
		size_t length = strspn(start, "0123456789abcdef-_");

		if (!strchr("/-", at[-1]) || length < MIN_UID_LENGTH || length >= sizeof(uid.text))
			continue;
		for (size_t i = 0; i < length; i++)
			uid.text[i] = (char)(start[i] == '_' ? '-' : start[i]);
		break;
	}
	return uid;
}

static bool ends_with(const char *start, const char *end, const char *suffix)
{
	size_t length = strlen(suffix);

	return (size_t)(end - start) >= length && memcmp(end - length, suffix, length) == 0;
}

static const char *runtime_before(const char *path, const char *id)
{
	static const struct {
		const char *prefix, *runtime;
	} runtimes[] = {
		{"docker-", "docker"},          {"docker/", "docker"},
		{"containerd-", "containerd"},  {"containerd:", "containerd"},
		{"nerdctl-", "containerd"},     {"libpod-", "podman"},
		{"libpod-payload-", "podman"},  {"libpod_pod_", PODMAN_POD},
		{"libpod_parent/", PODMAN_POD}, {"crio-", "crio"},
		{"conmon-", "conmon"},
	};

	for (size_t i = 0; i < ELEMENTS(runtimes); i++)
		if (ends_with(path, id, runtimes[i].prefix))
			return runtimes[i].runtime;
	return "container";
}

struct container cgroup_container(const char *path)
{
	struct container found = {};

	for (const char *at = path; *at;) {
		size_t length = strspn(at, "0123456789abcdef");

		if (length == CONTAINER_ID_LENGTH) {
			found = (struct container){runtime_before(path, at), at,
						   strchrnul(at, '/')};
			/* Podman's pod has such an id too, and its containers are below it. */
			if (strcmp(found.runtime, PODMAN_POD) != 0)
				break;
		}
		at += length ?: 1;
	}
	return found;
}

struct container cgroup_container_in_pod(const char *path)
{
	return *cgroup_pod_uid(path).text ? cgroup_container(strstr(path, "kubepods"))
					  : (struct container){};
}

/* systemd writes a hyphen in a unit's name as \x2d. */
static void copy_machine_name(char *name, const char *start, const char *end)
{
	for (const char *limit = name + NAME_MAX; start < end && name < limit; name++) {
		bool is_hyphen = strncmp(start, "\\x2d", strlen("\\x2d")) == 0;

		*name = (char)(is_hyphen ? '-' : *start);
		start += is_hyphen ? strlen("\\x2d") : 1;
	}
	*name = '\0';
}

struct machine cgroup_machine(const char *path)
{
	/* Its name lies between the first two, and its own root is the third. */
	static const struct {
		const char *before, *after, *root, *runtime;
	} layouts[] = {
		{"/lxc.payload.", "", "", "lxc"},
		{"/lxc.payload/", "", "", "lxc"},
		{"/lxc/", "", "/ns", "lxc"},
		{"/lxc/", "", "", "lxc"},
		{"/systemd-nspawn@", ".service", "/payload", "nspawn"},
		{"/machine.slice/machine-", ".scope", "/payload", "nspawn"},
		{"/machine.slice/", ".scope", "/payload", "nspawn"},
	};
	struct machine machine = {};

	for (const char *at = path; *at == '/'; at = strchrnul(at + 1, '/'))
		for (size_t i = 0; i < ELEMENTS(layouts); i++) {
			const char *name, *end;

			if (strncmp(at, layouts[i].before, strlen(layouts[i].before)) != 0)
				continue;
			name = at + strlen(layouts[i].before);
			end = strchrnul(name, '/');
			if (end == name || !ends_with(name, end, layouts[i].after) ||
			    !cgroup_is_within(end, layouts[i].root))
				continue;
			machine.runtime = layouts[i].runtime;
			machine.below = end + strlen(layouts[i].root);
			copy_machine_name(machine.name, name, end - strlen(layouts[i].after));
			return machine;
		}
	return machine;
}

const char *cgroup_unit(const char *path)
{
	static const char *const suffixes[] = {".service", ".scope", ".socket", ".mount", ".swap"};
	const char *unit = NULL;

	for (const char *start = path, *end; *start == '/'; start = end) {
		end = strchrnul(++start, '/');
		for (size_t i = 0; i < ELEMENTS(suffixes); i++)
			if (ends_with(start, end, suffixes[i]) ||
			    (!*end && ends_with(start, end, ".slice")))
				unit = start;
	}
	return unit;
}
