/* SPDX-License-Identifier: MIT */
#pragma once

/* Cgroups as people know them. The text may hold control characters, and is empty for NULL. */

#include "model/thread-info.h"

struct label {
	char text[512];
};

/* nginx.service, docker:3f2a1b4c5d6e, lxc:web1/nginx.service, shop/web-0:nginx, or else the path.
 */
struct label cgroup_label(const struct cgroup_info *cgroup);
/* With the id of a container in a pod, even if it has a name: shop/web-0:3f2a1b4c5d6e. */
struct label cgroup_label_with_id(const struct cgroup_info *cgroup);

/* What a cgroup is a part of. These are empty if it is in no such thing. */
typedef struct label (*cgroup_label_fn)(const struct cgroup_info *cgroup);
/* A container counts as a unit. */
struct label unit_label(const struct cgroup_info *cgroup);
struct label pod_label(const struct cgroup_info *cgroup);
/* shop/web, for the pods whose names Kubernetes has made from that. */
struct label workload_label(const struct cgroup_info *cgroup);
struct label namespace_label(const struct cgroup_info *cgroup);
