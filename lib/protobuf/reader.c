/* SPDX-License-Identifier: MIT */

#include "protobuf/reader.h"

#include <string.h>

#include "base/limits.h"

#define READ_SIZE (64 * KIB)
#define MAX_HEAD_SIZE 20

static uint64_t take_fixed(struct cursor *cursor, size_t size)
{
	uint64_t value = 0;

	for (size_t i = 0; i < size; i++)
		value |= (uint64_t)cursor_byte(cursor) << 8 * i;
	return value;
}

/* All but a body, whose size is left in the value. */
static inline bool take_head(struct cursor *cursor, struct protobuf_field *ret)
{
	uint64_t tag = cursor_number(cursor), wire_type = tag & 7;

	*ret = (struct protobuf_field){tag >> 3, wire_type == WIRE_BYTES};
	if (likely(wire_type == WIRE_VARINT || wire_type == WIRE_BYTES))
		ret->value = cursor_number(cursor);
	else if (wire_type == WIRE_FIXED64 || wire_type == WIRE_FIXED32)
		ret->value = take_fixed(cursor, wire_type == WIRE_FIXED64 ? 8 : 4);
	else
		cursor_fail(cursor);
	if (ret->id == 0 || tag > UINT32_MAX)
		cursor_fail(cursor);
	return !cursor->failed;
}

bool protobuf_next(struct cursor *message, struct protobuf_field *ret)
{
	if (message->at == message->end || !take_head(message, ret))
		return false;
	if (!ret->is_bytes)
		return true;
	if (ret->value > (size_t)(message->end - message->at))
		return cursor_fail(message);
	ret->body = (struct cursor){message->at, message->at + ret->value};
	message->at = ret->body.end;
	ret->value = 0;
	return true;
}

struct protobuf_field protobuf_find(struct cursor message, uint32_t id)
{
	struct protobuf_field found = {};

	PROTOBUF_FOREACH(field, &message)
		if (field.id == id)
			found = field;
	return found;
}

/* Has that many bytes at hand, unless the input ends first. The buffer grows only as they come. */
static int fill(struct protobuf_stream *stream, size_t size)
{
	while (stream->end - stream->start < size && !stream->has_ended) {
		ssize_t n;

		if (stream->start > 0)
			memmove(stream->buffer, stream->buffer + stream->start,
				stream->end - stream->start);
		stream->end -= stream->start;
		stream->start = 0;
		if (stream->capacity - stream->end < READ_SIZE) {
			uint8_t *buffer = realloc(stream->buffer, 2 * stream->end + READ_SIZE);

			if (!buffer)
				return -ENOMEM;
			stream->buffer = buffer;
			stream->capacity = 2 * stream->end + READ_SIZE;
		}
		n = stream->read(stream->userdata, stream->buffer + stream->end, READ_SIZE);
		stream->end += MAX(n, 0);
		stream->has_ended = n <= 0;
		stream->error = (int)MIN(n, 0);
	}
	return 0;
}

static void consume(struct protobuf_stream *stream, size_t size)
{
	stream->start += size;
	stream->offset += size;
}

int protobuf_stream_next(struct protobuf_stream *stream, struct protobuf_field *ret)
{
	int r = fill(stream, MAX_HEAD_SIZE);
	struct cursor cursor;

	if (r < 0 || stream->start == stream->end)
		return r ?: stream->error;
	cursor = (struct cursor){stream->buffer + stream->start, stream->buffer + stream->end};
	if (!take_head(&cursor, ret))
		return stream->end - stream->start < MAX_HEAD_SIZE ? stream->error ?: ERROR_CUT_OFF
								   : ERROR_CORRUPT;
	consume(stream, cursor.at - (stream->buffer + stream->start));
	return 1;
}

int protobuf_stream_take(struct protobuf_stream *stream, uint64_t size, struct cursor *ret)
{
	int r = size > MAX_PROTOBUF_MESSAGE ? ERROR_CORRUPT : fill(stream, size);

	if (r < 0 || stream->end - stream->start < size)
		return r ?: stream->error ?: ERROR_CUT_OFF;
	*ret = (struct cursor){stream->buffer + stream->start,
			       stream->buffer + stream->start + size};
	consume(stream, size);
	return 0;
}

int protobuf_stream_skip(struct protobuf_stream *stream, uint64_t size)
{
	struct cursor skipped;
	int r = 0;

	for (; size > 0 && r >= 0; size -= MIN(size, READ_SIZE))
		r = protobuf_stream_take(stream, MIN(size, READ_SIZE), &skipped);
	return r;
}

void protobuf_stream_done(struct protobuf_stream *stream)
{
	free(TAKE(stream->buffer));
}
