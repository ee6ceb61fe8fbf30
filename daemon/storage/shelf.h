/* SPDX-License-Identifier: MIT */
#pragma once

/* The directory of rotating files, and the one file that is being written there. */

#include "daemon/storage/retention.h"

struct shelf;

/*
 * Creates the directory if need be, and locks it: -EBUSY means that another daemon has it. The
 * caller frees *ret with shelf_free(), which accepts NULL and abandons an open file.
 */
int shelf_new(const char *path, const struct disk_limits *limits, struct shelf **ret);
void shelf_free(struct shelf *shelf);
DEFINE_CLEANUP(struct shelf *, shelf_free)
int shelf_set_limits(struct shelf *shelf, const struct disk_limits *limits);

/* Begins the next file, with a number above after, at this boot time and wall time. */
int shelf_begin_file(struct shelf *shelf, uint64_t after, uint64_t time, uint64_t wall_time,
		     enum compression compression);
/* Begins a file that takes the place of this unfinished one when it is finished. */
int shelf_begin_replacement(struct shelf *shelf, const struct stored_file *file);
/* A write_fn whose userdata is the shelf. It makes room first; see retention_make_room(). */
int shelf_write(void *userdata, const void *data, size_t size);
/* Marks what has been written as what shelf_abandon_file() keeps. */
void shelf_commit(struct shelf *shelf);
/* Makes the file durable and gives it its final name. */
int shelf_finish_file(struct shelf *shelf, uint64_t length);
/* Leaves the open file, if there is one, unfinished. Removes it if nothing was committed. */
void shelf_abandon_file(struct shelf *shelf);

/* Neither of these would make a write fail. */
bool shelf_file_was_deleted(const struct shelf *shelf);
bool shelf_has_moved(const struct shelf *shelf);

/* Notices what others have done to the directory, and applies the limits. */
void shelf_tidy(struct shelf *shelf);
/* The file being written, or else the last one that was. */
const struct stored_file *shelf_newest(const struct shelf *shelf);
struct disk_usage shelf_usage(const struct shelf *shelf);
int shelf_directory_fd(const struct shelf *shelf);
