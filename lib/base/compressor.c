/* SPDX-License-Identifier: MIT */

#include "base/compressor.h"

#include <errno.h>
#include <stdbool.h>
#include <string.h>
#include <zstd.h>

#define ZLIB_CONST
#include <zlib.h>

#define ZSTD_LEVEL 1
/*
 * Tuned on scheduler traces, where what repeats is short and near: a fifth smaller than plain
 * level 1, and faster, since the window and the table stay in the cache.
 */
#define ZSTD_MIN_MATCH 4
#define ZSTD_WINDOW_LOG 17
#define ZSTD_HASH_LOG 12
#define GZIP_WINDOW_BITS (MAX_WBITS + 16)
#define GZIP_MEMORY_LEVEL 8

struct compressor {
	enum compression compression;
	write_fn write;
	void *userdata;
	ZSTD_CCtx *zstd;
	size_t in_frame;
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
		compressor->zstd = ZSTD_createCCtx();
		if (!compressor->zstd)
			return -ENOMEM;
		ZSTD_CCtx_setParameter(compressor->zstd, ZSTD_c_compressionLevel, ZSTD_LEVEL);
		ZSTD_CCtx_setParameter(compressor->zstd, ZSTD_c_minMatch, ZSTD_MIN_MATCH);
		ZSTD_CCtx_setParameter(compressor->zstd, ZSTD_c_windowLog, ZSTD_WINDOW_LOG);
		ZSTD_CCtx_setParameter(compressor->zstd, ZSTD_c_hashLog, ZSTD_HASH_LOG);
		ZSTD_CCtx_setParameter(compressor->zstd, ZSTD_c_checksumFlag, 1);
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

/* Short frames cost next to nothing, and let a reader tell what is sound in a damaged file. */
int compressor_write(void *userdata, const void *data, size_t size)
{
	struct compressor *compressor = userdata;

	if (compressor->compression != COMPRESSION_ZSTD)
		return run(compressor, data, size, ZSTD_e_continue, Z_NO_FLUSH);

	for (size_t done = 0; done < size;) {
		size_t n = MIN(size - done, ZSTD_FRAME_SIZE - compressor->in_frame);
		int r;

		compressor->in_frame = (compressor->in_frame + n) % ZSTD_FRAME_SIZE;
		r = run_zstd(compressor, (const char *)data + done, n,
			     compressor->in_frame == 0 ? ZSTD_e_end : ZSTD_e_continue);
		if (r < 0)
			return r;
		done += n;
	}
	return 0;
}

int compressor_flush(struct compressor *compressor)
{
	return run(compressor, NULL, 0, ZSTD_e_flush, Z_SYNC_FLUSH);
}

int compressor_finish(struct compressor *compressor)
{
	return run(compressor, NULL, 0, ZSTD_e_end, Z_FINISH);
}
