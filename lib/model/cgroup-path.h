/* SPDX-License-Identifier: MIT */
#pragma once

/* What the path of a cgroup tells. */

#include <stdbool.h>
#include <stddef.h>

/* A UUID, or the hash that a static pod has instead. */
struct pod_uid {
	char text[40];
};

/* Whether the path is the ancestor's, or below it. */
bool cgroup_is_within(const char *path, const char *ancestor);
/* The length of the part of the path that names its ancestor so many levels below the root. */
size_t cgroup_ancestor_length(const char *path, unsigned level);
/* Empty if the cgroup is not within a Kubernetes pod's. */
struct pod_uid cgroup_pod_uid(const char *path);
