/* SPDX-License-Identifier: MIT */
#pragma once

/*
 * The names of Kubernetes pods, from the kubelet's log folders: NAMESPACE_NAME_UID. It follows the
 * directory through inotify, so that looking up a name does not wait for a disk.
 */

#include "model/cgroup-path.h"

#define DEFAULT_POD_LOGS "/var/log/pods"

struct pod_names;

/* The directory need not exist. The caller frees *ret with pod_names_free(), which accepts NULL. */
int pod_names_new(const char *directory, struct pod_names **ret);
void pod_names_free(struct pod_names *names);

/* "NAMESPACE/NAME", which lasts until the next call, or NULL. names may be NULL. */
const char *pod_name_for_cgroup(struct pod_names *names, const char *path);
