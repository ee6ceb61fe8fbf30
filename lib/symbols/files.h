/* SPDX-License-Identifier: MIT */
#pragma once

/* How this library gets at other processes' files. It opens nothing itself. */

#include <limits.h>
#include <stdint.h>
#include <sys/stat.h>

#include "base/clock.h"

enum file_kind {
	FILE_MAPS,   /* the process's, if its start_code and its start_stack are still start and end
		      */
	FILE_MAPPED, /* what it has mapped from start to end */
	FILE_PERF_MAP,
	FILE_ELF,      /* by its path as the process sees it; with pid 0, as this host does */
	FILE_DOWNLOAD, /* the debug file for a build id in hex; -EINPROGRESS while it comes */
};

struct file_request {
	enum file_kind kind;
	uint32_t pid;
	uint64_t start, end;
	char text[PATH_MAX]; /* it need be sent only up to its NUL */
};

/* One version of one file. Reproducible builds fix the time of modification, but not that of
 * change. */
struct file_identity {
	uint64_t device, inode, size, changed;
};

static inline struct file_identity file_identity_of(const struct stat *status)
{
	return (struct file_identity){status->st_dev, status->st_ino, status->st_size,
				      timespec_ns(status->st_ctim)};
}

struct file_source {
	/* Returns a descriptor, or an error. */
	int (*open)(void *userdata, const struct file_request *request);
	void *userdata;
	/* The binary that is being parsed, or zeros: which one to blame, should the process crash.
	 */
	volatile struct file_identity *parsing;
};
