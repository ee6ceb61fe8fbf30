/* SPDX-License-Identifier: MIT */
#pragma once

/* The directory of rotating files, and the one file that is being written there. */

#include "daemon/storage/retention.h"

struct trace_directory;

/*
 * Creates the directory if need be, and locks it: ERROR_DIRECTORY_IN_USE means that another daemon
 * has it. The caller frees *ret with trace_directory_free(), which accepts NULL and abandons an
 * open file.
 */
int trace_directory_new(const char *path, const struct disk_limits *limits,
			struct trace_directory **ret);
void trace_directory_free(struct trace_directory *directory);
DEFINE_CLEANUP(struct trace_directory *, trace_directory_free)
int trace_directory_set_limits(struct trace_directory *directory, const struct disk_limits *limits);

/* Begins the next file, with a number above after, at this boot time and wall time. */
int trace_directory_begin_file(struct trace_directory *directory, uint64_t after, uint64_t time,
			       uint64_t wall_time, enum stored_format format);
/* Begins a file that takes the place of this unfinished one when it is finished. */
int trace_directory_begin_replacement(struct trace_directory *directory,
				      const struct stored_file *file);
/* A write_fn whose userdata is the directory. It makes room first; see retention_make_room(). */
int trace_directory_write(void *userdata, const void *data, size_t size);
/* Marks what has been written as what trace_directory_abandon_file() keeps. */
void trace_directory_commit(struct trace_directory *directory);
/* Makes the file durable and gives it its final name. */
int trace_directory_finish_file(struct trace_directory *directory, uint64_t length);
/* Leaves the open file, if there is one, unfinished. Removes it if nothing was committed. */
void trace_directory_abandon_file(struct trace_directory *directory);

int trace_directory_remove(struct trace_directory *directory, const struct stored_file *files,
			   size_t count);

/* Neither of these would make a write fail. */
bool trace_directory_file_was_deleted(const struct trace_directory *directory);
bool trace_directory_has_moved(const struct trace_directory *directory);

/* Notices what others have done to the directory, and applies the limits. */
void trace_directory_tidy(struct trace_directory *directory);
/* The file being written, or else the last one that was. */
const struct stored_file *trace_directory_newest(const struct trace_directory *directory);
struct disk_usage trace_directory_usage(const struct trace_directory *directory);
int trace_directory_directory_fd(const struct trace_directory *directory);
