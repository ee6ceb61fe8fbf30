/* SPDX-License-Identifier: MIT */

#include "codec/packed/block.h"

#include <endian.h>
#include <string.h>
#include <zlib.h>
#include <zstd.h>

/* Tuned on scheduler traces: a short match costs more than the bytes that it saves. */
#define ZSTD_LEVEL 1
#define ZSTD_MIN_MATCH 7
#define ZSTD_WINDOW_LOG 17
#define ZSTD_HASH_LOG 12
/* A longer column pays for a Huffman table of its own. */
#define MIN_SEPARATE_SIZE 256

/* Little-endian. */
struct header {
	char magic[4];
	uint8_t version, flags;
	uint16_t n_events;
	uint64_t first_time, last_time, wall_offset;
	uint32_t payload_size, payload_checksum;
	uint32_t checksum;
} __attribute__((packed));

static uint32_t checksum_of(const void *data, size_t size)
{
	return crc32_z(0, data, size);
}

static size_t size_of(const struct cursor *column)
{
	return column->end - column->at;
}

static int reserve(struct bytes *bytes, size_t size)
{
	uint8_t *data = bytes->capacity < size ? realloc(bytes->data, size) : bytes->data;

	if (!data)
		return -ENOMEM;
	bytes->data = data;
	bytes->capacity = MAX(bytes->capacity, size);
	return 0;
}

static ZSTD_CCtx *new_compressor(void)
{
	ZSTD_CCtx *zstd = ZSTD_createCCtx();

	if (!zstd)
		return NULL;
	ZSTD_CCtx_setParameter(zstd, ZSTD_c_compressionLevel, ZSTD_LEVEL);
	ZSTD_CCtx_setParameter(zstd, ZSTD_c_minMatch, ZSTD_MIN_MATCH);
	ZSTD_CCtx_setParameter(zstd, ZSTD_c_windowLog, ZSTD_WINDOW_LOG);
	ZSTD_CCtx_setParameter(zstd, ZSTD_c_hashLog, ZSTD_HASH_LOG);
	return zstd;
}

static int compress_columns(const struct block *block, ZSTD_CCtx *zstd, struct bytes *payload)
{
	ZSTD_outBuffer out = {payload->data, payload->capacity, payload->size};
	size_t unflushed = 0;

	for (size_t i = 0; i < COLUMN_BITS; i++) {
		ZSTD_inBuffer in = {block->columns[i].at, size_of(&block->columns[i]), 0};
		ZSTD_EndDirective directive = ZSTD_e_continue;

		unflushed += in.size;
		if (i + 1 == COLUMN_BITS)
			directive = ZSTD_e_end;
		else if (unflushed >= MIN_SEPARATE_SIZE)
			directive = ZSTD_e_flush;
		unflushed = directive == ZSTD_e_continue ? unflushed : 0;
		/* The output has room, and the parameters are constants. */
		if (ZSTD_isError(ZSTD_compressStream2(zstd, &out, &in, directive)))
			return -ENOMEM;
	}
	payload->size = out.pos;
	return 0;
}

static struct header header_for(const struct block *block, const void *payload, size_t size)
{
	struct header header = {
		.version = PACKED_VERSION,
		.flags = block->flags,
		.n_events = htole16(block->n_events),
		.first_time = htole64(block->first_time),
		.last_time = htole64(block->last_time),
		.wall_offset = htole64(block->wall_offset),
		.payload_size = htole32(size),
		.payload_checksum = htole32(checksum_of(payload, size)),
	};

	memcpy(header.magic, BLOCK_MAGIC, sizeof(header.magic));
	header.checksum = htole32(checksum_of(&header, offsetof(struct header, checksum)));
	return header;
}

int block_write(const struct block *block, struct block_buffers *buffers, write_fn write,
		void *userdata)
{
	const struct cursor *bits = &block->columns[COLUMN_BITS];
	struct bytes *out = &buffers->payload;
	struct header header = {};
	size_t bound = 0;
	int r;

	out->size = 0;
	bytes_put(out, &header, sizeof(header));
	for (size_t i = 0; i < N_COLUMNS; i++) {
		bytes_put_number(out, size_of(&block->columns[i]));
		bound += ZSTD_compressBound(size_of(&block->columns[i]));
	}
	bytes_put(out, bits->at, size_of(bits));
	buffers->compressor = buffers->compressor ?: new_compressor();
	if (out->failed || !buffers->compressor)
		return -ENOMEM;
	r = reserve(out, out->size + bound) ?: compress_columns(block, buffers->compressor, out);
	if (r < 0)
		return r;
	header = header_for(block, out->data + sizeof(header), out->size - sizeof(header));
	memcpy(out->data, &header, sizeof(header));
	return write(userdata, out->data, out->size);
}

static int parse_header(const struct header *header, struct block *ret)
{
	if (memcmp(header->magic, BLOCK_MAGIC, sizeof(header->magic)) != 0 ||
	    le32toh(header->checksum) != checksum_of(header, offsetof(struct header, checksum)))
		return ERROR_CORRUPT;
	if (header->version > PACKED_VERSION)
		return ERROR_NEWER_FORMAT;
	*ret = (struct block){header->flags,
			      le16toh(header->n_events),
			      le64toh(header->first_time),
			      le64toh(header->last_time),
			      le64toh(header->wall_offset),
			      le32toh(header->payload_size),
			      le32toh(header->payload_checksum)};
	return ret->n_events <= MAX_BLOCK_EVENTS && ret->payload_size <= MAX_BLOCK_SIZE
		       ? 0
		       : ERROR_CORRUPT;
}

static int unpack_columns(struct block *block, struct block_buffers *buffers)
{
	struct cursor payload = {buffers->payload.data,
				 buffers->payload.data + block->payload_size};
	size_t sizes[N_COLUMNS], total = 0;
	const uint8_t *at;

	for (size_t i = 0; i < N_COLUMNS; i++)
		total += sizes[i] = cursor_number_below(&payload, MAX_BLOCK_SIZE);
	if (payload.failed || total > MAX_BLOCK_SIZE || sizes[COLUMN_BITS] > size_of(&payload))
		return ERROR_CORRUPT;
	buffers->unpacked += total;
	total -= sizes[COLUMN_BITS];
	block->columns[COLUMN_BITS] = (struct cursor){payload.at, payload.at + sizes[COLUMN_BITS]};
	payload.at += sizes[COLUMN_BITS];

	buffers->decompressor = buffers->decompressor ?: ZSTD_createDCtx();
	if (!buffers->decompressor || reserve(&buffers->columns, total + 1) < 0)
		return -ENOMEM;
	if (ZSTD_decompressDCtx(buffers->decompressor, buffers->columns.data, total, payload.at,
				size_of(&payload)) != total)
		return ERROR_CORRUPT;
	at = buffers->columns.data;
	for (size_t i = 0; i < COLUMN_BITS; at += sizes[i++])
		block->columns[i] = (struct cursor){at, at + sizes[i]};
	return 0;
}

/* Returns less than the size only at the end of the input. */
static ssize_t read_fully(read_fn read, void *userdata, void *buffer, size_t size)
{
	size_t done = 0;

	for (ssize_t n = 1; n > 0 && done < size; done += n)
		if ((n = read(userdata, (char *)buffer + done, size - done)) < 0)
			return n;
	return (ssize_t)done;
}

ssize_t block_read(read_fn read, void *userdata, struct block_buffers *buffers, struct block *ret)
{
	struct header header;
	ssize_t n = read_fully(read, userdata, &header, sizeof(header));

	if (n < (ssize_t)sizeof(header))
		return n > 0 ? ERROR_CUT_OFF : n;
	/* With room to read the bits a word at a time. */
	n = parse_header(&header, ret)
		    ?: reserve(&buffers->payload, ret->payload_size + sizeof(uint64_t))
		    ?: read_fully(read, userdata, buffers->payload.data, ret->payload_size);
	if (n < 0 || n < (ssize_t)ret->payload_size)
		return n < 0 ? n : ERROR_CUT_OFF;
	if (checksum_of(buffers->payload.data, n) != ret->payload_checksum)
		return ERROR_CORRUPT;
	return unpack_columns(ret, buffers) ?: (ssize_t)sizeof(header) + n;
}

void block_skip_to(int fd, uint64_t wall_time)
{
	off_t at = lseek(fd, 0, SEEK_CUR), start = at;
	uint64_t time = 0;
	struct header header;
	struct block block;

	/* Of several files in a row, a later one may be from an earlier time. */
	while (at >= 0 && pread(fd, &header, sizeof(header), at) == sizeof(header) &&
	       parse_header(&header, &block) == 0 &&
	       (time == 0 || (block.flags & (BLOCK_BEGINS | BLOCK_RESTATES)) != BLOCK_BEGINS)) {
		time = block.first_time + block.wall_offset;
		if (block.wall_offset && (block.flags & BLOCK_BEGINS) && time < wall_time)
			start = at;
		if (block.wall_offset && block.last_time + block.wall_offset >= wall_time) {
			lseek(fd, start, SEEK_SET);
			return;
		}
		at += (off_t)(sizeof(header) + block.payload_size);
	}
}

void block_buffers_done(struct block_buffers *buffers)
{
	ZSTD_freeCCtx(buffers->compressor);
	ZSTD_freeDCtx(buffers->decompressor);
	bytes_done(&buffers->payload);
	bytes_done(&buffers->columns);
	*buffers = (struct block_buffers){};
}
