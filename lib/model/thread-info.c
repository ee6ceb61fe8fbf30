/* SPDX-License-Identifier: MIT */

#include "model/thread-info.h"

#include <string.h>

#include "base/text.h"
#include "model/cgroup-path.h"

#define MAX_NAME_SIZE 64

/* Returns the copy, which is NULL for NULL, and moves *place past it. */
static const char *append_name(char **place, const char *name)
{
	char *copy = *place;

	if (!name)
		return NULL;
	*place += utf8_repair(copy, name, strlen(name)) + 1;
	return copy;
}

struct cgroup_info *cgroup_info_new(uint64_t id, const char *path, size_t size,
				    const struct cgroup_names *names)
{
	const char *pod = names ? names->pod : NULL, *container = pod ? names->container : NULL;
	CLEANUP(free) char *repaired = utf8_dup(path, size);
	struct cgroup_info *cgroup;
	char *end;

	if (!repaired)
		return NULL;
	size = strlen(repaired) + 1;
	cgroup = malloc(sizeof(*cgroup) + size + (pod ? UTF8_REPAIRED_SIZE(strlen(pod)) : 0) +
			(container ? UTF8_REPAIRED_SIZE(strlen(container)) : 0));
	if (!cgroup)
		return NULL;
	atomic_init(&cgroup->references, 1);
	cgroup->id = id;
	end = mempcpy(cgroup->path, repaired, size);
	cgroup->pod = append_name(&end, pod);
	cgroup->container = append_name(&end, container);
	return cgroup;
}

int cgroup_names_compare(const struct cgroup_info *a, const struct cgroup_info *b)
{
	return strcmp(a->pod ?: "", b->pod ?: "") ?: strcmp(a->container ?: "", b->container ?: "");
}

void cgroup_learn_names(struct cgroup_info **cgroup, struct cgroup_info *same)
{
	if (!cgroup_has_more_names(same, *cgroup))
		return;
	cgroup_info_unref(*cgroup);
	*cgroup = cgroup_info_ref(same);
}

void cgroup_learn_names_below(struct cgroup_info **cgroup, const struct cgroup_info *within)
{
	const char *path = (*cgroup)->path;
	CLEANUP(cgroup_info_unref) struct cgroup_info *named = NULL;
	struct cgroup_names names;

	if (!cgroup_has_more_names(within, *cgroup) || !*cgroup_pod_uid(path).text)
		return;
	names = (struct cgroup_names){within->pod,
				      cgroup_container_in_pod(path).id ? within->container : NULL};
	if (names.container || !(*cgroup)->pod)
		named = cgroup_info_new((*cgroup)->id, path, strlen(path), &names);
	cgroup_learn_names(cgroup, named);
}

struct cgroup_info *cgroup_info_ref(struct cgroup_info *cgroup)
{
	if (cgroup)
		atomic_fetch_add(&cgroup->references, 1);
	return cgroup;
}

void cgroup_info_unref(struct cgroup_info *cgroup)
{
	if (cgroup && atomic_fetch_sub(&cgroup->references, 1) == 1)
		free(cgroup);
}

/* Returns the size with the NUL. Perfetto takes an empty name for an error. */
static size_t copy_name(char *out, const char *name)
{
	if (!*name)
		name = "<unnamed>";
	return utf8_repair(out, name, strnlen(name, MAX_NAME_SIZE)) + 1;
}

struct thread_info *thread_info_new(const struct thread_identity *id, const char *name,
				    const char *process_name)
{
	char names[2 * UTF8_REPAIRED_SIZE(MAX_NAME_SIZE)];
	size_t name_size = copy_name(names, name);
	size_t size = name_size + copy_name(names + name_size, process_name);
	struct thread_info *info =
		malloc(MAX(sizeof(*info), offsetof(struct thread_info, name) + size));

	if (!info)
		return NULL;
	info->id = *id;
	cgroup_info_ref(id->cgroup);
	atomic_init(&info->references, 1);
	info->process_name_at = name_size;
	memcpy(info->name, names, size);
	return info;
}

struct thread_info *thread_info_unknown(uint32_t tid)
{
	return thread_info_new(&(struct thread_identity){.tid = tid, .pid = tid},
			       UNKNOWN_THREAD_NAME, UNKNOWN_THREAD_NAME);
}

struct thread_info *thread_info_ref(struct thread_info *info)
{
	if (info)
		atomic_fetch_add(&info->references, 1);
	return info;
}

void thread_info_unref(struct thread_info *info)
{
	if (!info || atomic_fetch_sub(&info->references, 1) > 1)
		return;
	cgroup_info_unref(info->id.cgroup);
	free(info);
}

bool thread_info_continues(const struct thread_info *earlier, const struct thread_info *later)
{
	return earlier->id.start_time == later->id.start_time || earlier->id.start_time == 0;
}

static bool same_cgroup(const struct cgroup_info *a, const struct cgroup_info *b)
{
	return (a ? a->id : 0) == (b ? b->id : 0) && !cgroup_has_more_names(a, b) &&
	       !cgroup_has_more_names(b, a);
}

bool thread_info_equal(const struct thread_info *a, const struct thread_info *b)
{
	if (a == b)
		return true;
	return a->id.tid == b->id.tid && a->id.pid == b->id.pid &&
	       a->id.start_time == b->id.start_time && same_cgroup(a->id.cgroup, b->id.cgroup) &&
	       a->id.kernel == b->id.kernel && strcmp(a->name, b->name) == 0 &&
	       strcmp(thread_info_process_name(a), thread_info_process_name(b)) == 0;
}
