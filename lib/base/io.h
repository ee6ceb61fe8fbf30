/* SPDX-License-Identifier: MIT */
#pragma once

#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

#include "base/macros.h"

/* Takes all of the data, and returns 0 or a negative errno. */
typedef int (*write_fn)(void *userdata, const void *data, size_t size);
/* Returns the number of bytes read, 0 at the end, or a negative errno. */
typedef ssize_t (*read_fn)(void *userdata, void *buffer, size_t size);

int write_all(int fd, const void *data, size_t size);
/* Creates the directory with this mode, and any missing parents, unless it exists. */
int make_directories(const char *path, mode_t mode);

/* Whether the path leads to the very file that is open. */
bool path_names_fd(const char *path, int fd);
/* As wall time. 0 if it cannot be had. */
uint64_t modification_time(int fd);

/* A write_fn and a read_fn whose userdata points to a file descriptor. */
int write_to_fd(void *userdata, const void *data, size_t size);
ssize_t read_from_fd(void *userdata, void *buffer, size_t size);

/* $TMPDIR or /var/tmp, for what may be too large for memory. */
const char *temporary_directory(void);
/* A file there with no name. Sets errno. */
FILE *temporary_file(void);
/* A write_fn whose userdata is a FILE. */
int write_to_file(void *file, const void *data, size_t size);
/* Passes on all that has been written to it. */
int copy_temporary_file(FILE *file, write_fn write, void *userdata);

/* Returns the size, or -EFBIG past the limit. The caller frees *ret, which has a NUL added. */
ssize_t read_whole_file(const char *path, size_t limit, char **ret);
/* Reads a short file such as those in /sys, without the last newline. Returns the length. */
PRINTF_LIKE(3, 4) int read_attribute(char *buffer, size_t size, const char *path_format, ...);
