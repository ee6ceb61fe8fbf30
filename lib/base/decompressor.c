/* SPDX-License-Identifier: MIT */

#include "base/decompressor.h"

#include <errno.h>
#include <stdbool.h>
#include <string.h>
#include <zstd.h>

#define ZLIB_CONST
#include <zlib.h>

#define ZSTD_SIGNATURE "\x28\xb5\x2f\xfd"
#define GZIP_SIGNATURE "\x1f\x8b"
#define SIGNATURE_SIZE 4

struct decompressor {
	enum compression compression;
	read_fn read;
	void *userdata;
	ZSTD_DCtx *zstd;
	z_stream gzip;
	bool inside_frame, corrupt;
	size_t start, end;
	unsigned char buffer[64 * 1024];
};

static int detect(struct decompressor *decompressor)
{
	while (decompressor->end < SIGNATURE_SIZE) {
		ssize_t n = decompressor->read(decompressor->userdata,
					       decompressor->buffer + decompressor->end,
					       sizeof(decompressor->buffer) - decompressor->end);
		if (n <= 0)
			return (int)n;
		decompressor->end += n;
	}

	if (memcmp(decompressor->buffer, ZSTD_SIGNATURE, strlen(ZSTD_SIGNATURE)) == 0) {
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

static size_t step_zstd(struct decompressor *decompressor, void *buffer, size_t size)
{
	ZSTD_inBuffer in = {decompressor->buffer, decompressor->end, decompressor->start};
	ZSTD_outBuffer out = {buffer, size, 0};
	size_t hint = ZSTD_decompressStream(decompressor->zstd, &out, &in);

	decompressor->corrupt = ZSTD_isError(hint);
	if (in.pos > decompressor->start || out.pos > 0)
		decompressor->inside_frame = hint != 0;
	decompressor->start = in.pos;
	return out.pos;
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
	default:
		size = MIN(size, decompressor->end - decompressor->start);
		memcpy(buffer, decompressor->buffer + decompressor->start, size);
		decompressor->start += size;
		return size;
	}
}

ssize_t decompressor_read(void *userdata, void *buffer, size_t size)
{
	struct decompressor *decompressor = userdata;

	while (!decompressor->corrupt) {
		ssize_t n = (ssize_t)step(decompressor, buffer, size);

		if (n > 0)
			return n;
		if (decompressor->corrupt || decompressor->start < decompressor->end)
			continue;

		if (decompressor->compression == COMPRESSION_NONE)
			return decompressor->read(decompressor->userdata, buffer, size);
		n = decompressor->read(decompressor->userdata, decompressor->buffer,
				       sizeof(decompressor->buffer));
		if (n <= 0)
			return n == 0 && decompressor->inside_frame ? -ENODATA : n;
		decompressor->start = 0;
		decompressor->end = n;
	}
	return -EBADMSG;
}
