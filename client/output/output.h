/* SPDX-License-Identifier: MIT */
#pragma once

/* The file that a command writes. Failures are logged. */

#include <stdint.h>

#include "base/compressor.h"
#include "client/output/caller.h"

struct output;

/* Checks the value of -o. */
int output_check_option(const char *path);

/*
 * path is "-" for standard output; its extension chooses the compression. With replace, an
 * existing file stays as it is until output_finish(). The caller frees *ret with output_free(),
 * which accepts NULL and removes a file that was not finished.
 */
int output_open(const char *path, bool replace, const struct caller *owner, struct output **ret);
/* Opens ./HOST-TIME.fxt, with a number added if that is taken. NULL is this host. */
int output_open_default(const char *host, uint64_t wall_time, const struct caller *owner,
			struct output **ret);
void output_free(struct output *output);
DEFINE_CLEANUP(struct output *, output_free)

/* A write_fn whose userdata is the output. */
int output_write(void *userdata, const void *data, size_t size);
int output_flush(struct output *output);
int output_finish(struct output *output);
/* After a failed write: keeps what there is, beside the file that it was to replace if any. */
void output_salvage(struct output *output);

const char *output_path(const struct output *output);
/* The file that output_free() would remove, or NULL. */
const char *output_unfinished_path(const struct output *output);
bool output_is_stdout(const struct output *output);
uint64_t output_size(const struct output *output);

/* A write_fn whose userdata is a temporary FILE, which can be read by its descriptor afterwards. */
int write_temporary_file(void *file, const void *data, size_t size);
