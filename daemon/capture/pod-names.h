/* SPDX-License-Identifier: MIT */
#pragma once

/*
 * The names of Kubernetes pods and containers, from those of the kubelet's logs. It makes a folder
 * NAMESPACE_POD_UID before a pod starts, which may be for root alone. Just after a container has
 * started, it makes a link POD_NAMESPACE_CONTAINER-ID.log to that folder's CONTAINER/N.log.
 */

#include "model/thread-info.h"

#define DEFAULT_POD_LOGS "/var/log/pods"
#define DEFAULT_CONTAINER_LOGS "/var/log/containers"

struct pod_names;

/*
 * The directories need not exist, and are left alone until a pod is seen. The caller frees *ret
 * with pod_names_free(), which accepts NULL.
 */
int pod_names_new(const char *pod_logs, const char *container_logs, struct pod_names **ret);
void pod_names_free(struct pod_names *names);

/* They last until the next call. names may be NULL. */
struct cgroup_names pod_names_find(struct pod_names *names, const char *path);
/* Whether a name has appeared since the last call. */
bool pod_names_take_news(struct pod_names *names);
/* Why pods or containers go without names, or NULL. It lasts until the next call. */
const char *pod_names_problem(struct pod_names *names);
