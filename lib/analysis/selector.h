/* SPDX-License-Identifier: MIT */
#pragma once

/* Which threads are meant. Of each kind of criterion that is given, one must match. */

#include "model/thread-info.h"

enum criterion_kind {
	BY_TID,
	BY_PID,
	BY_COMM,      /* a glob for the thread's name */
	BY_PROCESS,   /* a glob for its process's name */
	BY_CGROUP,    /* a glob for its cgroup's path, or for one above */
	BY_UNIT,      /* a glob for a systemd unit on that path; ".service" may be left out */
	BY_POD,       /* a glob for NAMESPACE/NAME, NAME or the uid */
	BY_CONTAINER, /* a glob for its name, or the start of its id; either also as it is shown */
	BY_NAMESPACE, /* a glob for the pod's */
	N_CRITERION_KINDS,
};

struct criterion {
	struct criterion *next;
	enum criterion_kind kind;
	int64_t id;
	char text[];
};

/* Starts out as zeros, which matches every thread. */
struct selector {
	struct criterion *criteria;
};

/* Copies the text. -EINVAL if it is empty, or if an id is not one. */
int selector_add(struct selector *selector, enum criterion_kind kind, const char *text);
/* As configuration files spell each kind. NULL for those that they lack. */
extern const char *const criterion_keys[N_CRITERION_KINDS];
#define ALL_THREADS "all"
/* For ALL_THREADS, which adds nothing, or a list such as "Unit=nginx,Comm=worker*". */
int selector_add_list(struct selector *selector, const char *list);
int selector_copy(struct selector *to, const struct selector *from);
void selector_remove(struct selector *selector, enum criterion_kind kind);
void selector_done(struct selector *selector);

static inline void selector_done_at_exit(struct selector *selector)
{
	selector_done(selector);
}

bool selector_matches(const struct selector *selector, const struct thread_info *info);
/* Whether it may match a thread of the cgroup, which is NULL if it is not known. */
bool selector_matches_cgroup(const struct selector *selector, const struct cgroup_info *cgroup);
/* Whether criteria of this kind are numbers. */
static inline bool criterion_is_id(enum criterion_kind kind)
{
	return kind == BY_TID || kind == BY_PID;
}

/* Whether it can tell the threads of one cgroup apart. */
bool selector_names_threads(const struct selector *selector);
