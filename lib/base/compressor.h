/* SPDX-License-Identifier: MIT */
#pragma once

/* A stream of bytes going out, plain or compressed. */

#include "base/io.h"

/* zstd output is a run of frames that hold this much, each with a checksum. */
#define ZSTD_FRAME_SIZE ((size_t)128 * 1024)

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
