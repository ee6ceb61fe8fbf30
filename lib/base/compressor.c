/* SPDX-License-Identifier: MIT */

#include "base/compressor.h"

#include <errno.h>
#include <stdbool.h>
#include <string.h>

#define ZLIB_CONST
#include <zlib.h>

#define GZIP_WINDOW_BITS (MAX_WBITS + 16)
#define GZIP_MEMORY_LEVEL 8

struct compressor {
	enum compression compression;
	write_fn write;
	void *userdata;
	ZSTD_CCtx *zstd;
	size_t in_frame;
	struct frame_pool *pool;
	bool is_pooled; /* the present frame is in the pool's input */
	z_stream gzip;
	unsigned char buffer[64 * 1024];
};

const char *compression_name(enum compression compression)
{
	static const char *const names[] = {"none", "zstd", "gzip"};

	return names[compression];
}

const char *compression_suffix(enum compression compression)
{
	static const char *const suffixes[] = {"", ".zst", ".gz"};

	return suffixes[compression];
}

enum compression compression_for_path(const char *path)
{
	const char *suffix = strrchr(path, '.') ?: "";

	if (strcasecmp(suffix, compression_suffix(COMPRESSION_ZSTD)) == 0)
		return COMPRESSION_ZSTD;
	if (strcasecmp(suffix, compression_suffix(COMPRESSION_GZIP)) == 0)
		return COMPRESSION_GZIP;
	return COMPRESSION_NONE;
}

int compressor_new(enum compression compression, write_fn write, void *userdata,
		   struct compressor **ret)
{
	CLEANUP(compressor_free) struct compressor *compressor = calloc(1, sizeof(*compressor));

	if (!compressor)
		return -ENOMEM;
	compressor->compression = compression;
	compressor->write = write;
	compressor->userdata = userdata;

	if (compression == COMPRESSION_ZSTD) {
		compressor->zstd = frame_context_new();
		if (!compressor->zstd)
			return -ENOMEM;
	} else if (compression == COMPRESSION_GZIP) {
		if (deflateInit2(&compressor->gzip, Z_BEST_SPEED, Z_DEFLATED, GZIP_WINDOW_BITS,
				 GZIP_MEMORY_LEVEL, Z_DEFAULT_STRATEGY) != Z_OK)
			return -ENOMEM;
	}
	*ret = TAKE(compressor);
	return 0;
}

void compressor_free(struct compressor *compressor)
{
	if (!compressor)
		return;
	if (compressor->pool)
		frame_pool_drain(compressor->pool, NULL, NULL);
	ZSTD_freeCCtx(compressor->zstd);
	if (compressor->compression == COMPRESSION_GZIP)
		deflateEnd(&compressor->gzip);
	free(compressor);
}

static int emit(struct compressor *compressor, const void *data, size_t size)
{
	return size > 0 ? compressor->write(compressor->userdata, data, size) : 0;
}

static int run_zstd(struct compressor *compressor, const void *data, size_t size,
		    ZSTD_EndDirective directive)
{
	ZSTD_inBuffer in = {data, size, 0};
	size_t unwritten;

	do {
		ZSTD_outBuffer out = {compressor->buffer, sizeof(compressor->buffer), 0};
		int r;

		unwritten = ZSTD_compressStream2(compressor->zstd, &out, &in, directive);
		if (ZSTD_isError(unwritten))
			return -ENOMEM; /* the parameters are constants, so nothing else can fail */
		r = emit(compressor, out.dst, out.pos);
		if (r < 0)
			return r;
	} while (in.pos < in.size || (directive != ZSTD_e_continue && unwritten > 0));
	return 0;
}

static int run_gzip(struct compressor *compressor, const void *data, size_t size, int flush)
{
	z_stream *stream = &compressor->gzip;

	stream->next_in = data;
	stream->avail_in = size;
	do {
		int r;

		stream->next_out = compressor->buffer;
		stream->avail_out = sizeof(compressor->buffer);
		if (deflate(stream, flush) == Z_STREAM_ERROR)
			return -EINVAL;
		r = emit(compressor, compressor->buffer,
			 sizeof(compressor->buffer) - stream->avail_out);
		if (r < 0)
			return r;
	} while (stream->avail_out == 0);
	return 0;
}

static int run(struct compressor *compressor, const void *data, size_t size,
	       ZSTD_EndDirective zstd_directive, int gzip_flush)
{
	switch (compressor->compression) {
	case COMPRESSION_ZSTD:
		return run_zstd(compressor, data, size, zstd_directive);
	case COMPRESSION_GZIP:
		return run_gzip(compressor, data, size, gzip_flush);
	default:
		return emit(compressor, data, size);
	}
}

/* Writes what the pool has, and takes back the part of a frame that is in its input. */
static int leave_pool(struct compressor *compressor)
{
	int r;

	if (!compressor->is_pooled)
		return 0;
	compressor->is_pooled = false;
	r = frame_pool_drain(compressor->pool, compressor->write, compressor->userdata);
	if (r < 0 || compressor->in_frame == 0)
		return r;
	return run_zstd(compressor, frame_pool_input(compressor->pool), compressor->in_frame,
			ZSTD_e_continue);
}

static int add_to_frame(struct compressor *compressor, const void *data, size_t size)
{
	size_t at = compressor->in_frame;

	compressor->is_pooled |= at == 0 && compressor->pool;
	compressor->in_frame = (at + size) % ZSTD_FRAME_SIZE;
	if (!compressor->is_pooled)
		return run_zstd(compressor, data, size,
				compressor->in_frame == 0 ? ZSTD_e_end : ZSTD_e_continue);
	memcpy(frame_pool_input(compressor->pool) + at, data, size);
	return compressor->in_frame > 0 ? 0
					: frame_pool_submit(compressor->pool, compressor->write,
							    compressor->userdata);
}

/* Short frames cost next to nothing, and let a reader tell what is sound in a damaged file. */
int compressor_write(void *userdata, const void *data, size_t size)
{
	struct compressor *compressor = userdata;
	int r = 0;

	if (compressor->compression != COMPRESSION_ZSTD)
		return run(compressor, data, size, ZSTD_e_continue, Z_NO_FLUSH);
	for (size_t done = 0, n; done < size && r >= 0; done += n) {
		n = MIN(size - done, ZSTD_FRAME_SIZE - compressor->in_frame);
		r = add_to_frame(compressor, (const char *)data + done, n);
	}
	return r;
}

void compressor_use_pool(struct compressor *compressor, struct frame_pool *pool)
{
	compressor->pool = pool;
}

size_t compressor_backlog(const struct compressor *compressor)
{
	return compressor->is_pooled ? frame_pool_backlog(compressor->pool) * ZSTD_FRAME_SIZE : 0;
}

int compressor_flush(struct compressor *compressor)
{
	int r = leave_pool(compressor);

	/* Flushing nothing would begin a frame, which the pool's would then break into. */
	if (r < 0 || (compressor->compression == COMPRESSION_ZSTD && compressor->in_frame == 0))
		return r;
	return run(compressor, NULL, 0, ZSTD_e_flush, Z_SYNC_FLUSH);
}

int compressor_finish(struct compressor *compressor)
{
	return leave_pool(compressor) ?: run(compressor, NULL, 0, ZSTD_e_end, Z_FINISH);
}
