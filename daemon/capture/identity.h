/* SPDX-License-Identifier: MIT */
#pragma once

/* Reading the programs' description of a thread. */

#include "bpf/records.h"
#include "daemon/capture/pod-names.h"
#include "model/thread-info.h"

/* Lets the threads of a cgroup share its path. A collision only costs a second copy. */
struct cgroup_cache {
	struct cgroup_info *recent[1021];
	struct pod_names *pods; /* borrowed; may be NULL */
};

void cgroup_cache_clear(struct cgroup_cache *cache);

/* These two return a reference, or NULL if out of memory. */
struct cgroup_info *quota_from_note(const struct throttle_note *note);
struct thread_info *identity_from_note(struct cgroup_cache *cache, const struct thread_note *note);
/* The same cgroup with the names that it has gained since, borrowed; or NULL if it has gained none.
 */
struct cgroup_info *identity_find_names(struct cgroup_cache *cache,
					const struct cgroup_info *cgroup);
