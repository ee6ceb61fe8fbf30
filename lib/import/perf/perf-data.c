/* SPDX-License-Identifier: MIT */

/* perf.data: a file with its tables at known offsets, or a pipe's stream with records for them. */

#include <zstd.h>

#include "base/limits.h"
#include "import/kernel/replay.h"
#include "import/perf/perf.h"

#define PIPE_HEADER_SIZE 16
/* A record has a size of 16 bits. */
#define BUFFER_SIZE (256 * KIB)
#define MAX_SECTION_SIZE (64 * MIB)

/* The records that perf adds to the kernel's. */
enum {
	RECORD_ATTRIBUTES = 64,
	RECORD_TRACING_DATA = 66,
	RECORD_AUXTRACE = 71,
	RECORD_FEATURE = 80,
	RECORD_COMPRESSED = 81,
	RECORD_COMPRESSED_ALIGNED = 83,
};

struct section {
	uint64_t offset, size;
};

struct file_header {
	uint64_t magic, size, attributes_size;
	struct section attributes, data, event_types;
	uint64_t features; /* the first 64 of them */
};

/* Bytes that are not yet taken as records. */
struct backlog {
	size_t start, end;
	uint8_t data[BUFFER_SIZE];
};

struct perf_file {
	struct perf perf;
	struct importer *importer;
	int fd; /* -1 for a pipe's stream */
	uint64_t file_size;
	struct section rest; /* of a file's data */
	bool has_ended;
	int input_error;

	struct backlog stored, unpacked;
	ZSTD_DCtx *zstd; /* all compressed records are one stream */
	uint64_t unpacked_size;
};

static void compact(struct backlog *backlog)
{
	backlog->end -= backlog->start;
	memmove(backlog->data, backlog->data + backlog->start, backlog->end);
	backlog->start = 0;
}

/* Returns 1 for a record, 0 if it is not all there yet, or ERROR_CORRUPT. */
static int take_from(struct backlog *backlog, struct perf_event_header *ret,
		     struct cursor *ret_body)
{
	const uint8_t *start = backlog->data + backlog->start;

	if (backlog->end - backlog->start < sizeof(*ret))
		return 0;
	memcpy(ret, start, sizeof(*ret));
	if (ret->size < sizeof(*ret))
		return ERROR_CORRUPT;
	if (backlog->end - backlog->start < ret->size)
		return 0;
	*ret_body = (struct cursor){start + sizeof(*ret), start + ret->size};
	backlog->start += ret->size;
	return 1;
}

/* Returns whether any more has come. */
static bool refill(struct perf_file *file)
{
	struct backlog *stored = &file->stored;
	ssize_t n;

	if (file->has_ended)
		return false;
	compact(stored);
	if (file->fd < 0) {
		n = decompressor_read(file->importer->input, stored->data + stored->end,
				      BUFFER_SIZE - stored->end);
	} else {
		n = pread(file->fd, stored->data + stored->end,
			  MIN(BUFFER_SIZE - stored->end, file->rest.size),
			  (off_t)file->rest.offset);
		n = n < 0 ? -errno : n == 0 && file->rest.size > 0 ? ERROR_CUT_OFF : n;
		file->rest.offset += MAX(n, 0);
		file->rest.size -= MAX(n, 0);
	}
	stored->end += MAX(n, 0);
	file->has_ended = n <= 0;
	file->input_error = (int)MIN(n, 0);
	return n > 0;
}

/* For data that follows a record, outside its size. kept may be NULL. */
static int take_payload(struct perf_file *file, uint64_t size, struct bytes *kept)
{
	struct backlog *stored = &file->stored;

	while (size > 0) {
		size_t part = MIN(size, stored->end - stored->start);

		if (part == 0 && !refill(file))
			return file->input_error ?: ERROR_CUT_OFF;
		if (kept)
			bytes_put(kept, stored->data + stored->start, part);
		stored->start += part;
		file->importer->offset += part;
		size -= part;
	}
	return kept && kept->failed ? -ENOMEM : 0;
}

static int take_tracing_data(struct perf_file *file, uint32_t size)
{
	CLEANUP(bytes_done) struct bytes data = {};

	if (size > MAX_SECTION_SIZE)
		return ERROR_CORRUPT;
	return take_payload(file, size, &data)
		       ?: perf_take_feature(&file->perf, FEATURE_TRACING_DATA, cursor_over(&data));
}

static int take_compressed(struct perf_file *file, struct cursor data)
{
	ZSTD_inBuffer in = {data.at, cursor_left(&data)};
	struct backlog *unpacked = &file->unpacked;
	struct perf_event_header header;
	struct cursor body;
	bool is_full;
	int r;

	if (!file->zstd && !(file->zstd = ZSTD_createDCtx()))
		return -ENOMEM;
	do {
		ZSTD_outBuffer out = {unpacked->data, BUFFER_SIZE};

		compact(unpacked);
		out.pos = unpacked->end;
		if (ZSTD_isError(ZSTD_decompressStream(file->zstd, &out, &in)))
			return ERROR_CORRUPT;
		file->unpacked_size += out.pos - unpacked->end;
		if (expands_too_much(file->unpacked_size, file->importer->offset + in.pos))
			return ERROR_EXPANSION;
		unpacked->end = out.pos;
		is_full = out.pos == out.size;
		while ((r = take_from(unpacked, &header, &body)) > 0 &&
		       (r = perf_take_record(&file->perf, &header, body)
				    ?: file->perf.recording->error) >= 0)
			;
	} while (r >= 0 && (in.pos < in.size || is_full));
	return r;
}

static int take_attributes(struct perf_file *file, struct cursor body)
{
	struct cursor head = body, attributes;

	cursor_u32(&head); /* the type, which their size follows */
	attributes = cursor_part(&body, cursor_u32(&head) ?: PERF_ATTR_SIZE_VER0, 1);
	return perf_add_source(&file->perf, attributes, body);
}

static int take_record(struct perf_file *file, const struct perf_event_header *header,
		       struct cursor body)
{
	uint64_t number;

	switch (header->type) {
	case RECORD_ATTRIBUTES:
		return take_attributes(file, body);
	case RECORD_TRACING_DATA:
		return take_tracing_data(file, cursor_u32(&body));
	case RECORD_AUXTRACE:
		return take_payload(file, cursor_u64(&body), NULL);
	case RECORD_FEATURE:
		number = cursor_u64(&body);
		return perf_take_feature(&file->perf, number, body);
	case RECORD_COMPRESSED:
		return take_compressed(file, body);
	case RECORD_COMPRESSED_ALIGNED:
		number = cursor_u64(&body);
		return number > cursor_left(&body)
			       ? ERROR_CORRUPT
			       : take_compressed(file, cursor_part(&body, number, 1));
	default:
		return perf_take_record(&file->perf, header, body);
	}
}

static int read_records(struct perf_file *file)
{
	struct perf_event_header header;
	struct cursor body;
	int r;

	while ((r = take_from(&file->stored, &header, &body)) > 0 || (r == 0 && refill(file))) {
		if (r == 0)
			continue;
		r = take_record(file, &header, body) ?: file->perf.recording->error;
		if (r < 0)
			return r;
		file->importer->offset += header.size;
	}
	return r ?: file->input_error ?: file->stored.start < file->stored.end || file->unpacked.start < file->unpacked.end ? ERROR_CUT_OFF : 0;
}

static bool is_within(const struct perf_file *file, struct section section)
{
	return section.offset <= file->file_size &&
	       section.size <= file->file_size - section.offset;
}

/* The caller frees ret->data. */
static int read_section(const struct perf_file *file, struct section section, struct bytes *ret)
{
	ssize_t n;

	if (!is_within(file, section) || section.size > MAX_SECTION_SIZE)
		return is_within(file, section) ? ERROR_CORRUPT : ERROR_CUT_OFF;
	*ret = (struct bytes){malloc(section.size + 1), section.size};
	n = ret->data ? pread(file->fd, ret->data, section.size, (off_t)section.offset) : -1;
	return n < 0 ? -errno : (size_t)n < section.size ? ERROR_CUT_OFF : 0;
}

static struct section take_section(struct cursor *cursor)
{
	uint64_t offset = cursor_u64(cursor);

	return (struct section){offset, cursor_u64(cursor)};
}

/* Each is followed by where its ids are. */
static int read_sources(struct perf_file *file, const struct file_header *header)
{
	CLEANUP(bytes_done) struct bytes table = {};
	int r = header->attributes_size > sizeof(struct section)
			? read_section(file, header->attributes, &table)
			: ERROR_CORRUPT;
	struct cursor entries = r < 0 ? (struct cursor){} : cursor_over(&table);

	while (r >= 0 && cursor_left(&entries) > 0) {
		struct cursor attributes =
			cursor_part(&entries, header->attributes_size - sizeof(struct section), 1);
		CLEANUP(bytes_done) struct bytes ids = {};

		r = read_section(file, take_section(&entries), &ids)
			    ?: perf_add_source(&file->perf, attributes, cursor_over(&ids));
	}
	return r;
}

/* After the data there is a table, which says where each of the features is. */
static int read_features(struct perf_file *file, const struct file_header *header)
{
	CLEANUP(bytes_done) struct bytes table = {};
	struct section place = {header->data.offset + header->data.size,
				__builtin_popcountll(header->features) * sizeof(struct section)};
	int r = read_section(file, place, &table);
	struct cursor places = r < 0 ? (struct cursor){} : cursor_over(&table);

	for (uint64_t left = header->features; left && r >= 0; left &= left - 1) {
		CLEANUP(bytes_done) struct bytes data = {};

		place = take_section(&places);
		if (perf_wants_feature(__builtin_ctzll(left)))
			r = read_section(file, place, &data)
				    ?: perf_take_feature(&file->perf, __builtin_ctzll(left),
							 cursor_over(&data));
	}
	return r;
}

static int read_file(struct perf_file *file)
{
	struct file_header header;
	int damage = importer_seekable(file->importer, &file->fd, &file->file_size), r;

	if (damage < 0 && !error_is_damage(damage))
		return damage;
	file->importer->offset = file->file_size;
	if (pread(file->fd, &header, sizeof(header), 0) != sizeof(header) ||
	    header.data.offset > file->file_size)
		return ERROR_CUT_OFF;
	file->importer->offset = OFFSET_UNKNOWN;
	r = read_sources(file, &header);
	if (r < 0)
		return r;
	/* perf fills in the size, and adds the features, only as it ends. */
	r = header.data.size > 0 ? read_features(file, &header) : ERROR_CUT_OFF;
	if (r < 0 && !error_is_damage(r))
		return r;
	file->rest = (struct section){header.data.offset,
				      header.data.size ?: file->file_size - header.data.offset};
	file->importer->offset = header.data.offset;
	return read_records(file) ?: damage ?: r;
}

static int read_perf_data(struct importer *importer, struct recording *recording)
{
	CLEANUP(free) struct perf_file *file = calloc(1, sizeof(*file));
	const char *start;
	size_t size = decompressor_peek(importer->input, PIPE_HEADER_SIZE, &start);
	struct cursor header = {(const uint8_t *)start, (const uint8_t *)start + size};
	int r;

	if (!file)
		return -ENOMEM;
	file->perf.recording = recording;
	file->perf.ids = ID_TABLE(struct known_id);
	file->importer = importer;
	file->fd = -1;
	cursor_u64(&header);
	if (cursor_u64(&header) == PIPE_HEADER_SIZE)
		r = take_payload(file, PIPE_HEADER_SIZE, NULL) ?: read_records(file);
	else
		r = read_file(file);
	perf_finish(&file->perf);
	ZSTD_freeDCtx(file->zstd);
	id_table_clear(&file->perf.ids);
	free(file->perf.sources);
	return r;
}

int import_perf_data(struct importer *importer)
{
	return import_recording(importer, read_perf_data);
}
