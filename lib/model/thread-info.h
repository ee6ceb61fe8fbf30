/* SPDX-License-Identifier: MIT */
#pragma once

/* Who a thread is. These never change, and are shared between threads by reference count. */

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/macros.h"

#define UNKNOWN_THREAD_NAME "<unknown>"

struct cgroup_info {
	atomic_uint references;
	uint64_t id;
	const char *pod, *container; /* as in struct cgroup_names */
	char path[];
};

/* What Kubernetes calls a cgroup. Either is NULL if it is not known, and the second without the
 * first. */
struct cgroup_names {
	const char *pod; /* NAMESPACE/NAME */
	const char *container;
};

/* Together with the tid, start_time tells a thread from others that had or will have its tid. */
struct thread_identity {
	uint32_t tid, pid;
	uint64_t start_time, process_start_time; /* boot time; 0 if unknown */
	/* Only in the daemon: its ids in its own PID namespace, and in the daemon's or 0. */
	uint32_t visible_pid;
	uint32_t inner_tid : 24;
	bool kernel : 1;
	struct cgroup_info *cgroup; /* NULL if unknown */
	uint32_t parent_pid;        /* as of its description; 0 if unknown */
};

struct thread_info {
	struct thread_identity id;
	atomic_uint references;
	uint8_t process_name_at;
	char name[]; /* and after it the process's */
};

/* These return a reference, or NULL if out of memory. Text is made valid UTF-8. names may be NULL.
 */
struct cgroup_info *cgroup_info_new(uint64_t id, const char *path, size_t size,
				    const struct cgroup_names *names);
struct thread_info *thread_info_new(const struct thread_identity *id, const char *name,
				    const char *process_name);
/* For a tid whose description was lost. */
struct thread_info *thread_info_unknown(uint32_t tid);

/* These accept NULL. */
struct cgroup_info *cgroup_info_ref(struct cgroup_info *cgroup);
struct thread_info *thread_info_ref(struct thread_info *info);
void cgroup_info_unref(struct cgroup_info *cgroup);
void thread_info_unref(struct thread_info *info);
DEFINE_CLEANUP(struct cgroup_info *, cgroup_info_unref)
DEFINE_CLEANUP(struct thread_info *, thread_info_unref)

int cgroup_names_compare(const struct cgroup_info *a, const struct cgroup_info *b);

/* A container starts before the kubelet names it, so one path may come with more names later. */
static inline bool cgroup_has_more_names(const struct cgroup_info *later,
					 const struct cgroup_info *earlier)
{
	return later && earlier &&
	       (later->pod ? 1 + !!later->container : 0) >
		       (earlier->pod ? 1 + !!earlier->container : 0);
}

/* These replace the reference by one with more names, from the same cgroup or from one within it.
 */
void cgroup_learn_names(struct cgroup_info **cgroup, struct cgroup_info *same);
void cgroup_learn_names_below(struct cgroup_info **cgroup, const struct cgroup_info *within);

static inline const char *thread_info_process_name(const struct thread_info *info)
{
	return info->name + info->process_name_at;
}

/* Empty for NULL, and if it is not known. */
static inline const char *cgroup_path_of(const struct thread_info *info)
{
	return info && info->id.cgroup ? info->id.cgroup->path : "";
}

/* Whether later describes the same thread as earlier, rather than a new owner of its tid. */
bool thread_info_continues(const struct thread_info *earlier, const struct thread_info *later);
bool thread_info_equal(const struct thread_info *a, const struct thread_info *b);
