/* SPDX-License-Identifier: MIT */

#include "daemon/capture/identity.h"

#include <string.h>

static const char cut_path_prefix[] = {'/', '.', '.', '.'};

void cgroup_cache_clear(struct cgroup_cache *cache)
{
	for (size_t i = 0; i < ELEMENTS(cache->recent); i++)
		cgroup_info_unref(TAKE(cache->recent[i]));
}

/* The names come innermost first, at the note's end, so the path is built from its end. */
static struct cgroup_info *cgroup_from_note(const struct note *note, size_t fixed_size, uint64_t id,
					    struct pod_names *pods)
{
	const char *list = (const char *)note + fixed_size;
	size_t size = MIN(note->size - fixed_size, CGROUP_PATH_SIZE + CGROUP_NAME_SIZE);
	char path[sizeof(cut_path_prefix) + 2 + CGROUP_PATH_SIZE + CGROUP_NAME_SIZE];
	char *end = path + sizeof(path) - 1, *start = end;
	struct cgroup_names names;

	*end = '\0';
	for (size_t at = 0; at < size;) {
		size_t length = strnlen(list + at, size - at);

		start = memcpy(start - length, list + at, length);
		*--start = '/';
		at += length + 1;
	}
	if (note->flags & NOTE_PATH_CUT)
		start = memcpy(start - sizeof(cut_path_prefix), cut_path_prefix,
			       sizeof(cut_path_prefix));
	else if (start == end)
		*--start = '/';
	names = pod_names_find(pods, start);
	return cgroup_info_new(id, start, end - start, &names);
}

struct cgroup_info *quota_from_note(const struct throttle_note *note)
{
	return cgroup_from_note(&note->note, THROTTLE_NOTE_FIXED_SIZE, 0, NULL);
}

static struct cgroup_info **place_in_cache(struct cgroup_cache *cache, uint64_t id)
{
	return &cache->recent[id % ELEMENTS(cache->recent)];
}

struct cgroup_info *identity_find_names(struct cgroup_cache *cache,
					const struct cgroup_info *cgroup)
{
	struct cgroup_info **cached = place_in_cache(cache, cgroup->id);
	struct cgroup_names names;

	if (*cached && (*cached)->id == cgroup->id && cgroup_has_more_names(*cached, cgroup))
		return *cached;
	names = cgroup->container ? (struct cgroup_names){}
				  : pod_names_find(cache->pods, cgroup->path);
	if (!names.pod || (cgroup->pod && !names.container))
		return NULL;
	cgroup_info_unref(*cached);
	return *cached = cgroup_info_new(cgroup->id, cgroup->path, strlen(cgroup->path), &names);
}

struct thread_info *identity_from_note(struct cgroup_cache *cache, const struct thread_note *note)
{
	struct cgroup_info **cgroup = place_in_cache(cache, note->note.value);
	char name[COMM_SIZE + 1] = {}, process_name[COMM_SIZE + 1] = {};
	struct thread_identity id = {
		.tid = note->tid,
		.pid = note->pid,
		/* The first tasks can be older than the clock's first tick, and 0 means unknown. */
		.start_time = note->start_time ?: 1,
		.process_start_time = note->process_start_time ?: 1,
		.kernel = note->note.flags & THREAD_NOTE_KERNEL,
		.inner_tid = note->inner_tid,
		.visible_pid = note->visible_pid,
		.parent_pid = note->parent_pid,
	};

	if (!*cgroup || (*cgroup)->id != note->note.value) {
		cgroup_info_unref(*cgroup);
		*cgroup = cgroup_from_note(&note->note, THREAD_NOTE_FIXED_SIZE, note->note.value,
					   cache->pods);
		if (!*cgroup)
			return NULL;
	}
	id.cgroup = *cgroup;
	memcpy(name, note->name, COMM_SIZE);
	memcpy(process_name, note->process_name, COMM_SIZE);
	return thread_info_new(&id, name, process_name);
}
