/* SPDX-License-Identifier: MIT */

#include "analysis/actor.h"

#include <errno.h>
#include <search.h>
#include <string.h>

static int compare_paths(const void *a, const void *b)
{
	return strcmp(((const struct cgroup_node *)a)->path, ((const struct cgroup_node *)b)->path);
}

struct cgroup_node *cgroup_node_for(struct registry *registry, struct cgroup_info *info)
{
	const struct cgroup_node key = {info ? info->path : "", info, .registry = registry};
	struct cgroup_node **found = tfind(&key, &registry->cgroups, compare_paths);
	struct cgroup_node *node =
		found ? *found : calloc(1, sizeof(*node) + registry->n_observers * sizeof(void *));

	if (node && !found) {
		*node = key;
		if (!tsearch(node, &registry->cgroups, compare_paths)) {
			free(node);
			return NULL;
		}
		cgroup_info_ref(info);
		while (info && node->number == 0)
			node->number = ++registry->last_number;
	}
	if (node && cgroup_has_more_names(info, node->info)) {
		node->earlier[node->info->pod != NULL] = node->info;
		node->info = cgroup_info_ref(info);
	}
	if (node)
		node->references++;
	return node;
}

void cgroup_node_unref(struct cgroup_node *node)
{
	if (!node || --node->references > 0)
		return;
	tdelete(node, &node->registry->cgroups, compare_paths);
	cgroup_info_unref(node->info);
	for (size_t i = 0; i < ELEMENTS(node->earlier); i++)
		cgroup_info_unref(node->earlier[i]);
	free(node);
}

void actor_destroy(struct actor *actor)
{
	const struct observer *observers = actor->registry->observers;

	for (size_t i = 0; i < actor->registry->n_observers; i++)
		if (observers[i].on_actor_gone)
			observers[i].on_actor_gone(observers[i].userdata, actor, &actor->views[i]);
	cgroup_node_unref(actor->cgroup);
	thread_info_unref(actor->info);
	free(actor);
}

static int actor_new(const struct actor *model, const struct actor *previous, struct actor **ret)
{
	struct registry *registry = model->registry;
	struct actor *actor =
		calloc(1, sizeof(*actor) + registry->n_observers * sizeof(struct actor_view));
	int r = 0;

	if (!actor)
		return -ENOMEM;
	*actor = *model;
	if (actor->info &&
	    !(actor->cgroup = cgroup_node_for(registry, thread_info_ref(actor->info)->id.cgroup)))
		r = -ENOMEM;
	actor->cgroup_number = actor->cgroup ? actor->cgroup->number : 0;
	for (size_t i = 0; i < registry->n_observers && r >= 0; i++) {
		const struct observer *observer = &registry->observers[i];

		if (observer->on_actor)
			r = observer->on_actor(observer->userdata, actor, &actor->views[i],
					       previous ? &previous->views[i] : NULL);
		actor->wants_culprits |= actor->views[i].selected && observer->wants_culprits;
		actor->n_blaming += actor->views[i].selected && observer->on_blame;
	}
	if (r < 0)
		actor_destroy(actor);
	else
		*ret = actor;
	return r;
}

int actor_for_thread(struct registry *registry, struct thread_info *info,
		     const struct actor *previous, struct actor **ret)
{
	return actor_new(&(struct actor){1, .kernel = info->id.kernel,
					 .realtime = previous && previous->realtime,
					 .pid = info->id.pid, .info = info, .registry = registry},
			 previous, ret);
}

int actor_for_interrupt(struct registry *registry, uint16_t name, bool soft, struct actor **ret)
{
	return actor_new(&(struct actor){1, name, soft, .registry = registry}, NULL, ret);
}
