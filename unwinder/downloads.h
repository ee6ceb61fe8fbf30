/* SPDX-License-Identifier: MIT */
#pragma once

/* Debug files from the debuginfod servers in $DEBUGINFOD_URLS, fetched by a child without
 * privileges. */

#include <sys/types.h>

#include "symbols/files.h"

#define MAX_BUILD_ID_LENGTH 128
#define RECENT_DOWNLOADS 256

/* Starts out as zeros. */
struct downloads {
	pid_t child; /* one at a time */
	/* Those that have been asked for, so that a server is not asked again and again. */
	struct {
		char id[MAX_BUILD_ID_LENGTH + 1];
		uint64_t time;
	} recent[RECENT_DOWNLOADS];
	size_t n_started;
};

/* Returns a descriptor of the cache, in which the file is ID/debuginfo; or an error if none is
 * asked for. */
int downloads_open_cache(void);
/* For a file that the cache lacks. -EINPROGRESS while it may yet come. */
int downloads_fetch(struct downloads *downloads, const char *id);
