/* SPDX-License-Identifier: MIT */
#pragma once

/* Threads and cgroups as packed files and summaries store them. See docs/packed-format.md. */

#include "base/bytes.h"
#include "model/thread-info.h"

/* cgroup may be NULL. */
void bytes_put_cgroup(struct bytes *bytes, const struct cgroup_info *cgroup);
/* Without its cgroup. */
void bytes_put_thread(struct bytes *bytes, const struct thread_info *thread,
		      const char *process_name);

/* These give a reference, and fail only for lack of memory. The caller checks the cursor. */
int cursor_cgroup(struct cursor *cursor, struct cgroup_info **ret);
int cursor_thread(struct cursor *cursor, struct cgroup_info *cgroup, struct thread_info **ret);
