/* SPDX-License-Identifier: MIT */

#include "model/cgroup-path.h"

#include <string.h>

#define MIN_UID_LENGTH 32

bool cgroup_is_within(const char *path, const char *ancestor)
{
	size_t length = strlen(ancestor);

	return strncmp(path, ancestor, length) == 0 &&
	       (path[length] == '\0' || path[length] == '/' || strcmp(ancestor, "/") == 0);
}

size_t cgroup_ancestor_length(const char *path, unsigned level)
{
	const char *end = path;

	/* Of a path that has lost its start, no ancestor is known. */
	if (strncmp(path, "/.../", strlen("/.../")) == 0)
		return strlen(path);
	while (level-- > 0 && *end)
		end = strchrnul(end + 1, '/');
	return end > path ? (size_t)(end - path) : 1;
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
