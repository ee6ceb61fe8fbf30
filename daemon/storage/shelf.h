/* SPDX-License-Identifier: MIT */
#pragma once

/* The directory of rotating files: making them, and deleting old ones to stay within the limits. */

#include "events/directory.h"

struct shelf;

struct shelf_usage {
	uint64_t files, bytes, max_bytes; /* with the open file */
};

/*
 * Creates the directory if need be, and locks it: -EBUSY means that another daemon has it. With a
 * max_bytes of 0, the limit follows the size of the file system. The caller frees *ret with
 * shelf_free(), which accepts NULL and leaves an open file unfinished.
 */
int shelf_new(const char *path, uint64_t max_bytes, uint64_t max_age, struct shelf **ret);
void shelf_free(struct shelf *shelf);

int shelf_begin_file(struct shelf *shelf, uint64_t wall_time, enum compression compression);
/* A write_fn whose userdata is the shelf. It makes room first; -EDQUOT if there cannot be any. */
int shelf_write(void *userdata, const void *data, size_t size);
/* -ENOENT if the open file has been deleted, which no write would show. */
int shelf_check_file(const struct shelf *shelf);
/* Makes the file durable and gives it its final name. */
int shelf_finish_file(struct shelf *shelf);

/* The file being written, or else the last one that was. */
const struct stored_file *shelf_newest(const struct shelf *shelf);
void shelf_expire(struct shelf *shelf);
struct shelf_usage shelf_usage(const struct shelf *shelf);
