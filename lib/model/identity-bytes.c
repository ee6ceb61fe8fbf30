/* SPDX-License-Identifier: MIT */

#include "model/identity-bytes.h"

#include <string.h>

#include "model/event.h"

/* The container's name follows the pod's, in memory as in the file. */
void bytes_put_cgroup(struct bytes *bytes, const struct cgroup_info *cgroup)
{
	bytes_put_text(bytes, cgroup ? cgroup->path : NULL);
	if (!cgroup)
		return;
	if (cgroup->container)
		bytes_put_sized(bytes, cgroup->pod,
				strlen(cgroup->pod) + strlen(cgroup->container) + 2);
	else
		bytes_put_text(bytes, cgroup->pod);
	bytes_put_number(bytes, cgroup->id);
}

int cursor_cgroup(struct cursor *cursor, struct cgroup_info **ret)
{
	const char *path = cursor_text(cursor);
	struct cgroup_names names = {path ? cursor_text(cursor) : NULL};
	size_t names_size = names.pod ? (const char *)cursor->at - names.pod : 0;

	if (names.pod && strlen(names.pod) + 1 < names_size)
		names.container = names.pod + strlen(names.pod) + 1;
	if (path && strlen(path) + names_size > FXT_MAX_STRING_SIZE)
		cursor_fail(cursor);
	*ret = path ? cgroup_info_new(cursor_number(cursor), path, strlen(path), &names) : NULL;
	return path && !*ret ? -ENOMEM : 0;
}

void bytes_put_thread(struct bytes *bytes, const struct thread_info *thread,
		      const char *process_name)
{
	const struct thread_identity *id = &thread->id;

	bytes_put_text(bytes, thread->name);
	bytes_put_text(bytes, process_name);
	bytes_put_number(bytes, id->kernel);
	bytes_put_number(bytes, id->parent_pid);
	bytes_put_number(bytes, id->pid);
	bytes_put_number(bytes, id->process_start_time);
	bytes_put_signed(bytes, (int64_t)id->tid - id->pid);
	bytes_put_signed(bytes, (int64_t)(id->start_time - id->process_start_time));
}

int cursor_thread(struct cursor *cursor, struct cgroup_info *cgroup, struct thread_info **ret)
{
	const char *name = cursor_text(cursor), *process_name = cursor_text(cursor);
	struct thread_identity id = {.cgroup = cgroup};

	id.kernel = cursor_number_below(cursor, 2);
	id.parent_pid = cursor_number_below(cursor, MAX_TID + 1);
	id.pid = cursor_number_below(cursor, MAX_TID + 1);
	id.process_start_time = cursor_number(cursor);
	id.tid = id.pid + (uint64_t)cursor_signed(cursor);
	id.start_time = id.process_start_time + (uint64_t)cursor_signed(cursor);
	if (id.pid == 0 || id.tid == 0 || id.tid > MAX_TID)
		cursor_fail(cursor);
	*ret = thread_info_new(&id, name ?: "", process_name ?: "");
	return *ret ? 0 : -ENOMEM;
}
