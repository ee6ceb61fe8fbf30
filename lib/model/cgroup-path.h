/* SPDX-License-Identifier: MIT */
#pragma once

/* What the path of a cgroup tells. */

#include <limits.h>
#include <stdbool.h>
#include <stddef.h>

/* A UUID, or the hash that a static pod has instead. */
struct pod_uid {
	char text[40];
};

/* Whether the path is the ancestor's, or below it. */
bool cgroup_is_within(const char *path, const char *ancestor);
/* Empty if the cgroup is not within a Kubernetes pod's. */
struct pod_uid cgroup_pod_uid(const char *path);

#define CONTAINER_ID_LENGTH 64
#define SHORT_ID_LENGTH 12

/* These point into the path, and are NULL if it is in none. */
struct container {
	const char *runtime;
	const char *id;    /* which does not end in a NUL */
	const char *below; /* the rest of the path */
};

/* The outermost, since that is the one that the host's tools know. */
struct container cgroup_container(const char *path);
/* The one that Kubernetes knows, even if its node is a container too. */
struct container cgroup_container_in_pod(const char *path);

/* A container of LXC or systemd-nspawn, which has a name and a tree of cgroups of its own. */
struct machine {
	const char *runtime; /* NULL if the path is in none */
	char name[NAME_MAX + 1];
	const char *below;
};

struct machine cgroup_machine(const char *path);

/* Where the name of the innermost systemd unit begins, or NULL. A slice counts only at the end. */
const char *cgroup_unit(const char *path);
