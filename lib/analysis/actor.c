/* SPDX-License-Identifier: MIT */

#include "analysis/actor.h"

#include <errno.h>
#include <search.h>
#include <string.h>

static int compare_paths(const void *a, const void *b)
{
	return strcmp(((const struct cgroup_node *)a)->path, ((const struct cgroup_node *)b)->path);
}

static struct cgroup_node *cgroup_node_for(struct cast *cast, struct cgroup_info *info)
{
	const struct cgroup_node key = {.path = info ? info->path : "", .info = info};
	struct cgroup_node **found = tfind(&key, &cast->cgroups, compare_paths);
	struct cgroup_node *node = found ? *found : malloc(sizeof(*node));

	if (node && !found) {
		*node = key;
		if (!tsearch(node, &cast->cgroups, compare_paths)) {
			free(node);
			return NULL;
		}
		cgroup_info_ref(info);
	}
	if (node)
		node->references++;
	return node;
}

void cgroup_node_unref(struct cast *cast, struct cgroup_node *node)
{
	if (!node || --node->references > 0)
		return;
	tdelete(node, &cast->cgroups, compare_paths);
	cgroup_info_unref(node->info);
	free(node);
}

static void release(struct actor *actor)
{
	cgroup_node_unref(actor->cast, actor->cgroup);
	thread_info_unref(actor->info);
	free(actor);
}

static int introduce(struct actor *actor, const struct actor *previous, struct actor **ret)
{
	const struct observer *observer = actor->cast->observer;
	int r = actor->info && !actor->cgroup ? -ENOMEM : 0;

	if (r >= 0 && observer->on_actor)
		r = observer->on_actor(observer->userdata, actor, previous);
	if (r < 0)
		release(actor);
	else
		*ret = actor;
	return r;
}

int actor_for_thread(struct cast *cast, struct thread_info *info, const struct actor *previous,
		     struct actor **ret)
{
	struct actor *actor = malloc(sizeof(*actor));

	if (!actor)
		return -ENOMEM;
	*actor = (struct actor){
		.references = 1,
		.kernel = info->id.kernel,
		.cgroup = cgroup_node_for(cast, info->id.cgroup),
		.info = thread_info_ref(info),
		.cast = cast,
	};
	return introduce(actor, previous, ret);
}

int actor_for_interrupt(struct cast *cast, uint16_t name, bool soft, struct actor **ret)
{
	struct actor *actor = malloc(sizeof(*actor));

	if (!actor)
		return -ENOMEM;
	*actor = (struct actor){.references = 1, .interrupt = name, .soft = soft, .cast = cast};
	return introduce(actor, NULL, ret);
}

void actor_destroy(struct actor *actor)
{
	const struct observer *observer = actor->cast->observer;

	if (observer->on_actor_gone)
		observer->on_actor_gone(observer->userdata, actor);
	release(actor);
}
