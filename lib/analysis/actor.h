/* SPDX-License-Identifier: MIT */
#pragma once

/*
 * An actor is whatever can hold a CPU: an interrupt, or a thread under one name and in one cgroup.
 * Actors belong to the analysis, and so to one thread of the program.
 */

#include "analysis/observer.h"

/* What the actors of an analysis share. The arrays in an actor and a cgroup go by observer. */
struct registry {
	struct observer *observers;
	size_t n_observers;
	uint32_t n_blaming; /* of those, with on_blame */
	uint32_t last_number;
	void *cgroups; /* a tree */
};

/* One for each path, so that cgroups compare as pointers. */
struct cgroup_node {
	const char *path;               /* empty if it is not known */
	struct cgroup_info *info;       /* NULL then; the one with the most names so far */
	struct cgroup_info *earlier[2]; /* with none and with one, which may have been borrowed */
	uint32_t number;                /* counted from 1, or 0 if the path is not known */
	unsigned references;            /* an actor holds one, and an observer may take more */
	struct registry *registry;
	void *userdata[];
};

struct actor {
	unsigned references;
	uint16_t interrupt; /* its name, or NO_INTERRUPT for a thread */
	bool soft, kernel;
	bool realtime; /* when it last got a CPU */
	bool has_run;
	bool wants_culprits;    /* an observer that has selected it does */
	uint16_t n_blaming;     /* of the observers that have selected it, those with on_blame */
	uint32_t cgroup_number; /* its cgroup's, which saves a look at that */
	uint32_t pid;           /* likewise */
	struct cgroup_node *cgroup; /* these two are NULL for an interrupt */
	struct thread_info *info;
	struct registry *registry;
	uint64_t scratch; /* zero between uses */
	struct actor_view views[];
};

/* These give a reference. previous is what the same thread was until now, or NULL. */
int actor_for_thread(struct registry *registry, struct thread_info *info,
		     const struct actor *previous, struct actor **ret);
int actor_for_interrupt(struct registry *registry, uint16_t name, bool soft, struct actor **ret);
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

/* Returns a reference, or NULL without memory. info may be NULL. */
struct cgroup_node *cgroup_node_for(struct registry *registry, struct cgroup_info *info);
void cgroup_node_unref(struct cgroup_node *node);
