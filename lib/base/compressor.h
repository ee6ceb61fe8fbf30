/* SPDX-License-Identifier: MIT */
#pragma once

/* A stream of bytes going out, plain or compressed. */

#include "base/frame-pool.h"

enum compression {
	COMPRESSION_NONE,
	COMPRESSION_ZSTD,
	COMPRESSION_GZIP,
};

const char *compression_name(enum compression compression);
/* ".zst", ".gz" or "". */
const char *compression_suffix(enum compression compression);
enum compression compression_for_path(const char *path);

struct compressor;

/* The caller frees *ret with compressor_free(), which accepts NULL and writes nothing. */
int compressor_new(enum compression compression, write_fn write, void *userdata,
		   struct compressor **ret);
void compressor_free(struct compressor *compressor);
DEFINE_CLEANUP(struct compressor *, compressor_free)

/* A write_fn whose userdata is the compressor. */
int compressor_write(void *userdata, const void *data, size_t size);
/* Makes all that was written so far readable from the output. */
int compressor_flush(struct compressor *compressor);
int compressor_finish(struct compressor *compressor);

/* Only while it is new or flushed. With NULL, the caller's thread compresses. */
void compressor_use_pool(struct compressor *compressor, struct frame_pool *pool);
/* The input of the whole frames that the pool has. */
size_t compressor_backlog(const struct compressor *compressor);
