/* SPDX-License-Identifier: MIT */
#pragma once

/* Cells of CSV on standard output. */

#include "model/thread-info.h"

/* After the separator. It is quoted if need be, and no spreadsheet takes it for a formula. */
void print_csv_text(const char *separator, const char *text);

/* Empty for NULL, and if it is not known. */
static inline const char *cgroup_path_of(const struct thread_info *thread)
{
	return thread && thread->id.cgroup ? thread->id.cgroup->path : "";
}
