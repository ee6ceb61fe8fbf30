/* SPDX-License-Identifier: MIT */
#pragma once

/* Which files there are, and deleting the oldest to stay within the limits. */

#include "history/directory.h"

/* For a size that follows that of the file system. */
#define AUTOMATIC UINT64_MAX

/* With less room than this, files would be deleted as fast as they are made. */
#define MIN_CAPACITY ((uint64_t)64 * 1024)

struct disk_limits {
	uint64_t max_disk, keep_free, max_age;
	/* Set aside from max_disk, if there are incidents or triggers that could make them. */
	uint64_t incident_disk, n_triggers;
	uint64_t summary_disk, summary_max_age; /* set aside too, unless the second is 0 */
};

struct disk_usage {
	uint64_t files, bytes;
	uint64_t max_disk, keep_free;         /* never AUTOMATIC */
	uint64_t incident_disk, summary_disk; /* what is set aside from max_disk */
	uint64_t own_disk;                    /* the rest */
	uint64_t capacity;                    /* that, or less if the disk has no room for it */
	bool low_on_space;                    /* files have lately been deleted for that reason */
	uint64_t oldest_start;                /* wall time; 0 without a file */
	int64_t oldest_time;                  /* the same as boot time */
};

struct retention;

/* Borrows the directory. The caller frees *ret with retention_free(), which accepts NULL. */
int retention_new(int directory_fd, struct retention **ret);
void retention_free(struct retention *retention);
/* Must come before the rest. */
int retention_set_limits(struct retention *retention, const struct disk_limits *limits);

/* Lists the directory anew. The open file is not kept here; 0 is the sequence of none. */
int retention_scan(struct retention *retention, uint64_t open_sequence);
int retention_add(struct retention *retention, const struct stored_file *file);

/*
 * Deletes what it takes for the open file to grow between these sizes, or fails with
 * ERROR_OVER_MAX_DISK for max_disk. If keep_free would take most of the files, with some of the
 * last hour, it deletes none and fails with -ENOSPC.
 */
int retention_make_room(struct retention *retention, uint64_t size, uint64_t new_size);
/* Makes room for a second copy of the file, without giving up that file or any for keep_free. */
int retention_make_room_for_copy(struct retention *retention, const struct stored_file *file);
void retention_expire(struct retention *retention);

/* Counts the open file's size, but not the file. */
struct disk_usage retention_usage(const struct retention *retention, uint64_t open_size);
uint64_t retention_last_sequence(const struct retention *retention);
/* What a file of that size counts as. */
uint64_t size_on_disk(uint64_t size);
