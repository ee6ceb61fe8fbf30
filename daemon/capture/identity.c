/* SPDX-License-Identifier: MIT */

#include "daemon/capture/identity.h"

#include <string.h>

static const char cut_path_prefix[] = {'/', '.', '.', '.'};

void cgroup_cache_clear(struct cgroup_cache *cache)
{
	for (size_t i = 0; i < ELEMENTS(cache->recent); i++)
		cgroup_info_unref(TAKE(cache->recent[i]));
}

/* The names come innermost first, so the path is built from its end. */
static struct cgroup_info *cgroup_from_note(const struct thread_note *note, struct pod_names *pods)
{
	size_t size = MIN(note->note.size - THREAD_NOTE_FIXED_SIZE, sizeof(note->cgroup));
	char path[sizeof(cut_path_prefix) + 2 + sizeof(note->cgroup)];
	char *end = path + sizeof(path) - 1, *start = end;

	*end = '\0';
	for (size_t at = 0; at < size;) {
		size_t length = strnlen(note->cgroup + at, size - at);

		start = memcpy(start - length, note->cgroup + at, length);
		*--start = '/';
		at += length + 1;
	}
	if (note->note.flags & THREAD_NOTE_PATH_CUT)
		start = memcpy(start - sizeof(cut_path_prefix), cut_path_prefix,
			       sizeof(cut_path_prefix));
	else if (start == end)
		*--start = '/';
	return cgroup_info_new(note->note.value, start, end - start,
			       pod_name_for_cgroup(pods, start));
}

struct thread_info *identity_from_note(struct cgroup_cache *cache, const struct thread_note *note)
{
	struct cgroup_info **cgroup = &cache->recent[note->note.value % ELEMENTS(cache->recent)];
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
		*cgroup = cgroup_from_note(note, cache->pods);
		if (!*cgroup)
			return NULL;
	}
	id.cgroup = *cgroup;
	memcpy(name, note->name, COMM_SIZE);
	memcpy(process_name, note->process_name, COMM_SIZE);
	return thread_info_new(&id, name, process_name);
}
