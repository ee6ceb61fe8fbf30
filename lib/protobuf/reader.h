/* SPDX-License-Identifier: MIT */
#pragma once

/* Reads protobuf field by field: a message that is in memory, or one too large for that. */

#include "base/bytes.h"
#include "base/io.h"

enum wire_type {
	WIRE_VARINT = 0,
	WIRE_FIXED64 = 1,
	WIRE_BYTES = 2,
	WIRE_FIXED32 = 5
};

#define PROTOBUF_TAG(field, wire_type) ((field) << 3 | (wire_type))

struct protobuf_field {
	uint32_t id;
	bool is_bytes;
	uint64_t value;     /* 0 if it is bytes */
	struct cursor body; /* empty unless it is */
};

/* False at the end of the message, and at a field that is malformed, which fails the cursor. */
bool protobuf_next(struct cursor *message, struct protobuf_field *ret);
/* The last field with that id. If there is none, it has the value 0 and an empty body. */
struct protobuf_field protobuf_find(struct cursor message, uint32_t id);

#define PROTOBUF_FOREACH(field, message) \
	for (struct protobuf_field field; protobuf_next(message, &(field));)

static inline size_t protobuf_size(const struct protobuf_field *field)
{
	return field->body.end - field->body.at;
}

/* Starts out as zeros but for its first two members. */
struct protobuf_stream {
	read_fn read;
	void *userdata;
	uint64_t offset; /* of the next byte */
	int error;       /* the input's, once it has ended */
	bool has_ended;
	uint8_t *buffer;
	size_t start, end, capacity;
};

/*
 * Returns 1 for the head of the next field, 0 at the end, or an error such as ERROR_CUT_OFF. If it
 * is bytes, its value is their number. The caller then takes or skips them, or reads on to go
 * within.
 */
int protobuf_stream_next(struct protobuf_stream *stream, struct protobuf_field *ret);
/* They last until the next call. A size past MAX_PROTOBUF_MESSAGE counts as corrupt. */
int protobuf_stream_take(struct protobuf_stream *stream, uint64_t size, struct cursor *ret);
int protobuf_stream_skip(struct protobuf_stream *stream, uint64_t size);
void protobuf_stream_done(struct protobuf_stream *stream);

static inline void protobuf_stream_done_at_exit(struct protobuf_stream *stream)
{
	protobuf_stream_done(stream);
}
