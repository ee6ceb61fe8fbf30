/* SPDX-License-Identifier: MIT */
#pragma once

/* Follows the names in a directory through inotify, so that asking does not wait for a disk. */

#include <stdbool.h>
#include <stdint.h>

/* The owner fills in the first three fields and sets fd to -1. */
struct directory_watch {
	const char *path;
	/* A NULL name says that all are gone. */
	void (*on_name)(void *userdata, const char *name, bool exists);
	void *userdata;

	int fd;    /* inotify's, while it follows the directory */
	int error; /* why it does not */
	uint64_t next_try;
};

/* Tells of what has changed, or the first time of all. The directory may come and go. */
void directory_watch_catch_up(struct directory_watch *watch);
void directory_watch_stop(struct directory_watch *watch);
