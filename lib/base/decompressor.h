/* SPDX-License-Identifier: MIT */
#pragma once

/* A stream of bytes coming in: plain, zstd or gzip, told apart by content. */

#include <stdint.h>

#include "base/compressor.h"

struct decompressor;

/* Reads the first bytes. The caller frees *ret with decompressor_free(), which accepts NULL. */
int decompressor_new(read_fn read, void *userdata, struct decompressor **ret);
void decompressor_free(struct decompressor *decompressor);
DEFINE_CLEANUP(struct decompressor *, decompressor_free)

enum compression decompressor_compression(const struct decompressor *decompressor);

/*
 * A read_fn whose userdata is the decompressor. After all that is sound, it fails with
 * ERROR_CUT_OFF if the input was cut off and with ERROR_CORRUPT if it is corrupt. It may also give
 * ERROR_EXPANSION. Nothing comes out of a zstd frame of up to ZSTD_FRAME_SIZE whose checksum is
 * wrong.
 */
ssize_t decompressor_read(void *userdata, void *buffer, size_t size);
#define MAX_PEEK_SIZE 4096

/* Before the first read: looks at up to that much of the unpacked data. Returns how much. */
size_t decompressor_peek(struct decompressor *decompressor, size_t size, const char **ret);

/* How much of the input it has read. */
uint64_t decompressor_input_size(const struct decompressor *decompressor);

/* After a failure: how much of the input was used. Otherwise 0. */
uint64_t decompressor_damage_offset(const struct decompressor *decompressor);
