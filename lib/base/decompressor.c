/* SPDX-License-Identifier: MIT */

#include "base/decompressor.h"

#include <endian.h>
#include <errno.h>
#include <stdbool.h>
#include <string.h>
#include <zstd.h>

#define ZLIB_CONST
#include <zlib.h>

#include "base/limits.h"

#define GZIP_SIGNATURE "\x1f\x8b"
#define SIGNATURE_SIZE 4

struct decompressor {
	enum compression compression;
	read_fn read;
	void *userdata;
	ZSTD_DCtx *zstd;
	z_stream gzip;
	bool inside_frame, corrupt, failed;
	uint64_t buffer_offset, sound_offset; /* in the input */
	uint64_t input_size, unpacked;
	size_t start, end;
	unsigned char buffer[64 * 1024];

	/* zstd's output waits here for its checksum, unless the frame is too long for that. */
	size_t held_start, held_end;
	bool released;
	unsigned char held[ZSTD_FRAME_SIZE + 1];

	/* What has been peeked at is read first, and then the error that cut it short. */
	size_t peek_start, peek_end;
	int peek_error;
	char peeked[MAX_PEEK_SIZE];
};

/* pzstd begins with a frame that readers skip. */
static bool is_zstd(const unsigned char start[static SIGNATURE_SIZE])
{
	uint32_t magic;

	memcpy(&magic, start, sizeof(magic));
	magic = le32toh(magic);
	return magic == ZSTD_MAGICNUMBER ||
	       (magic & ZSTD_MAGIC_SKIPPABLE_MASK) == ZSTD_MAGIC_SKIPPABLE_START;
}

static ssize_t read_input(struct decompressor *decompressor, void *buffer, size_t size)
{
	ssize_t n = decompressor->read(decompressor->userdata, buffer, size);

	decompressor->input_size += MAX(n, 0);
	return n;
}

static int detect(struct decompressor *decompressor)
{
	while (decompressor->end < SIGNATURE_SIZE) {
		ssize_t n = read_input(decompressor, decompressor->buffer + decompressor->end,
				       sizeof(decompressor->buffer) - decompressor->end);
		if (n <= 0)
			return (int)n;
		decompressor->end += n;
	}

	if (is_zstd(decompressor->buffer)) {
		decompressor->compression = COMPRESSION_ZSTD;
		decompressor->zstd = ZSTD_createDCtx();
		return decompressor->zstd ? 0 : -ENOMEM;
	}
	if (memcmp(decompressor->buffer, GZIP_SIGNATURE, strlen(GZIP_SIGNATURE)) == 0) {
		decompressor->compression = COMPRESSION_GZIP;
		return inflateInit2(&decompressor->gzip, MAX_WBITS + 16) == Z_OK ? 0 : -ENOMEM;
	}
	return 0;
}

int decompressor_new(read_fn read, void *userdata, struct decompressor **ret)
{
	CLEANUP(decompressor_free) struct decompressor *decompressor = NULL;
	int r;

	decompressor = calloc(1, sizeof(*decompressor));
	if (!decompressor)
		return -ENOMEM;
	decompressor->read = read;
	decompressor->userdata = userdata;
	r = detect(decompressor);
	if (r < 0)
		return r;
	*ret = TAKE(decompressor);
	return 0;
}

void decompressor_free(struct decompressor *decompressor)
{
	if (!decompressor)
		return;
	ZSTD_freeDCtx(decompressor->zstd);
	if (decompressor->compression == COMPRESSION_GZIP)
		inflateEnd(&decompressor->gzip);
	free(decompressor);
}

enum compression decompressor_compression(const struct decompressor *decompressor)
{
	return decompressor->compression;
}

static void mark_sound(struct decompressor *decompressor)
{
	decompressor->sound_offset = decompressor->buffer_offset + decompressor->start;
}

static void unpack_zstd(struct decompressor *decompressor)
{
	ZSTD_inBuffer in = {decompressor->buffer, decompressor->end, decompressor->start};
	ZSTD_outBuffer out = {decompressor->held, sizeof(decompressor->held),
			      decompressor->held_end};
	size_t hint = ZSTD_decompressStream(decompressor->zstd, &out, &in);

	decompressor->corrupt = ZSTD_isError(hint);
	if (decompressor->corrupt)
		return;
	if (in.pos > decompressor->start || out.pos > decompressor->held_end)
		decompressor->inside_frame = hint != 0;
	decompressor->start = in.pos;
	decompressor->held_end = out.pos;
	decompressor->released = !decompressor->inside_frame || out.pos == out.size;
	if (decompressor->released)
		mark_sound(decompressor);
}

static size_t step_zstd(struct decompressor *decompressor, void *buffer, size_t size)
{
	if (!decompressor->released)
		unpack_zstd(decompressor);
	if (!decompressor->released)
		return 0;

	size = MIN(size, decompressor->held_end - decompressor->held_start);
	memcpy(buffer, decompressor->held + decompressor->held_start, size);
	decompressor->held_start += size;
	if (decompressor->held_start == decompressor->held_end) {
		decompressor->held_start = decompressor->held_end = 0;
		decompressor->released = false;
	}
	return size;
}

static size_t step_gzip(struct decompressor *decompressor, void *buffer, size_t size)
{
	z_stream *stream = &decompressor->gzip;
	int status;

	stream->next_in = decompressor->buffer + decompressor->start;
	stream->avail_in = decompressor->end - decompressor->start;
	stream->next_out = buffer;
	stream->avail_out = size;
	status = inflate(stream, Z_NO_FLUSH);
	decompressor->start = decompressor->end - stream->avail_in;
	size -= stream->avail_out;

	if (status == Z_STREAM_END) {
		decompressor->inside_frame = false;
		inflateReset(stream); /* another member may follow */
	} else if (status == Z_OK) {
		decompressor->inside_frame = true;
	} else if (status != Z_BUF_ERROR) {
		decompressor->corrupt = true;
	}
	mark_sound(decompressor);
	return size;
}

/* Turns buffered input into output, and returns how much. */
static size_t step(struct decompressor *decompressor, void *buffer, size_t size)
{
	switch (decompressor->compression) {
	case COMPRESSION_ZSTD:
		return step_zstd(decompressor, buffer, size);
	case COMPRESSION_GZIP:
		return step_gzip(decompressor, buffer, size);
	case COMPRESSION_NONE:
		break;
	}
	size = MIN(size, decompressor->end - decompressor->start);
	memcpy(buffer, decompressor->buffer + decompressor->start, size);
	decompressor->start += size;
	return size;
}

static ssize_t unpack(struct decompressor *decompressor, void *buffer, size_t size)
{

	while (!decompressor->corrupt) {
		ssize_t n = (ssize_t)step(decompressor, buffer, size);

		decompressor->unpacked += n;
		if (expands_too_much(decompressor->unpacked,
				     decompressor->buffer_offset + decompressor->start))
			return ERROR_EXPANSION;
		if (n > 0)
			return n;
		if (decompressor->corrupt || decompressor->start < decompressor->end)
			continue;

		if (decompressor->compression == COMPRESSION_NONE)
			return read_input(decompressor, buffer, size);
		n = read_input(decompressor, decompressor->buffer, sizeof(decompressor->buffer));
		if (n < 0 || (n == 0 && !decompressor->inside_frame))
			return n;
		if (n == 0) {
			/* The rest of an unfinished frame has no checksum to wait for. */
			mark_sound(decompressor);
			decompressor->released = decompressor->held_end > 0;
			if (!decompressor->released)
				break;
		}
		decompressor->buffer_offset += decompressor->end;
		decompressor->start = 0;
		decompressor->end = n;
	}
	decompressor->failed = true;
	return decompressor->corrupt ? ERROR_CORRUPT : ERROR_CUT_OFF;
}

size_t decompressor_peek(struct decompressor *decompressor, size_t size, const char **ret)
{
	for (ssize_t n = 1; n > 0 && decompressor->peek_end < size && !decompressor->peek_error;) {
		n = unpack(decompressor, decompressor->peeked + decompressor->peek_end,
			   MAX_PEEK_SIZE - decompressor->peek_end);
		decompressor->peek_end += MAX(n, 0);
		decompressor->peek_error = (int)MIN(n, 0);
	}
	*ret = decompressor->peeked;
	return decompressor->peek_end;
}

ssize_t decompressor_read(void *userdata, void *buffer, size_t size)
{
	struct decompressor *decompressor = userdata;

	if (decompressor->peek_start == decompressor->peek_end)
		return decompressor->peek_error ?: unpack(decompressor, buffer, size);
	size = MIN(size, decompressor->peek_end - decompressor->peek_start);
	memcpy(buffer, decompressor->peeked + decompressor->peek_start, size);
	decompressor->peek_start += size;
	return (ssize_t)size;
}

uint64_t decompressor_input_size(const struct decompressor *decompressor)
{
	return decompressor->input_size;
}

uint64_t decompressor_damage_offset(const struct decompressor *decompressor)
{
	return decompressor->failed ? decompressor->sound_offset : 0;
}
