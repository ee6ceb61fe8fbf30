/* SPDX-License-Identifier: MIT */
#pragma once

/* A file that takes its name, and the place of any that had it, only when it is whole. */

#include <sys/types.h>

#include "base/macros.h"

/* Starts out with an fd of -1. */
struct replacement {
	int fd;
	const char *path; /* borrowed */
	char *unfinished;
};

/* The mode is not subject to the umask. */
int replacement_begin(struct replacement *replacement, const char *path, mode_t mode);
int replacement_finish(struct replacement *replacement, bool durable);
/* Removes it, unless it was finished. */
void replacement_abandon(struct replacement *replacement);

static inline void replacement_abandon_at_exit(struct replacement *replacement)
{
	replacement_abandon(replacement);
}

/* All of that at once. */
int replace_file(const char *path, const void *data, size_t size, mode_t mode, bool durable);
