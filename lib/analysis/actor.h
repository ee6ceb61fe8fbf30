/* SPDX-License-Identifier: MIT */
#pragma once

/*
 * Whatever can hold a CPU: an interrupt, or a thread under one name and in one cgroup. Actors
 * belong to the analysis, and so to one thread of the program.
 */

#include "analysis/observer.h"
#include "model/thread-info.h"

/* One for each path, so that cgroups compare as pointers. */
struct cgroup_node {
	const char *path;         /* empty if it is not known */
	struct cgroup_info *info; /* NULL then */
	unsigned references;
	void *userdata;
};

/* All the actors of an analysis. It starts out as zeros, but for the observer. */
struct cast {
	const struct observer *observer;
	void *cgroups;
};

struct actor {
	unsigned references;
	uint16_t interrupt; /* its name, or NO_INTERRUPT for a thread */
	bool soft, kernel;
	struct cgroup_node *cgroup; /* these two are NULL for an interrupt */
	struct thread_info *info;

	/* The observer's. Unless both tallies are there, it is not tallied. */
	bool selected;
	struct tally *own_tally, *cgroup_tally;
	void *userdata;

	struct cast *cast;
	uint64_t scratch; /* zero between uses */
};

/* These give a reference. */
int actor_for_thread(struct cast *cast, struct thread_info *info, const struct actor *previous,
		     struct actor **ret);
int actor_for_interrupt(struct cast *cast, uint16_t name, bool soft, struct actor **ret);
void actor_destroy(struct actor *actor);

/* Both accept NULL, which stands for an idle CPU. */
static inline struct actor *actor_ref(struct actor *actor)
{
	if (actor)
		actor->references++;
	return actor;
}

static inline void actor_unref(struct actor *actor)
{
	if (actor && unlikely(--actor->references == 0))
		actor_destroy(actor);
}

/* An actor holds one reference to its cgroup. An observer may take more. */
void cgroup_node_unref(struct cast *cast, struct cgroup_node *node);
