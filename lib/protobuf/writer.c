/* SPDX-License-Identifier: MIT */

#include "protobuf/writer.h"

#include <endian.h>
#include <errno.h>
#include <string.h>

#define MAX_VARINT_SIZE 10

enum {
	WIRE_VARINT = 0,
	WIRE_FIXED64 = 1,
	WIRE_SIZED = 2
};

static __attribute__((noinline)) bool grow(struct protobuf *out, size_t size)
{
	size_t capacity = 2 * out->capacity + size;
	uint8_t *bytes = realloc(out->bytes, capacity);

	if (!bytes) {
		out->failed = true;
		return false;
	}
	out->bytes = bytes;
	out->capacity = capacity;
	return true;
}

static inline bool reserve(struct protobuf *out, size_t size)
{
	return likely(size <= out->capacity - out->size) || grow(out, size);
}

static size_t encode(uint8_t *out, uint64_t value)
{
	size_t size = 0;

	for (; value > 0x7f; value >>= 7)
		out[size++] = value | 0x80;
	out[size++] = value;
	return size;
}

void protobuf_varint(struct protobuf *out, uint64_t value)
{
	if (reserve(out, MAX_VARINT_SIZE))
		out->size += encode(out->bytes + out->size, value);
}

void protobuf_append(struct protobuf *out, const void *data, size_t size)
{
	if (size == 0 || !reserve(out, size))
		return;
	memcpy(out->bytes + out->size, data, size);
	out->size += size;
}

void protobuf_number(struct protobuf *out, unsigned field, uint64_t value)
{
	if (!reserve(out, (size_t)2 * MAX_VARINT_SIZE))
		return;
	out->size += encode(out->bytes + out->size, field << 3 | WIRE_VARINT);
	out->size += encode(out->bytes + out->size, value);
}

void protobuf_fixed(struct protobuf *out, unsigned field, uint64_t bits)
{
	protobuf_varint(out, field << 3 | WIRE_FIXED64);
	protobuf_append(out, &(uint64_t){htole64(bits)}, sizeof(bits));
}

void protobuf_bytes(struct protobuf *out, unsigned field, const void *data, size_t size)
{
	protobuf_varint(out, field << 3 | WIRE_SIZED);
	protobuf_varint(out, size);
	protobuf_append(out, data, size);
}

void protobuf_text(struct protobuf *out, unsigned field, const char *text)
{
	if (text)
		protobuf_bytes(out, field, text, strlen(text));
}

/* Most are short, and one byte holds their size. */
size_t protobuf_begin(struct protobuf *out, unsigned field)
{
	protobuf_bytes(out, field, NULL, 0);
	return out->size;
}

void protobuf_end(struct protobuf *out, size_t begun)
{
	uint8_t varint[MAX_VARINT_SIZE];
	size_t size = out->size - begun, more = encode(varint, size) - 1;

	if (!reserve(out, more) || out->failed)
		return;
	if (more > 0)
		memmove(out->bytes + begun + more, out->bytes + begun, size);
	memcpy(out->bytes + begun - 1, varint, more + 1);
	out->size += more;
}

int protobuf_flush(struct protobuf *out, write_fn write, void *userdata)
{
	size_t size = out->size;

	out->size = 0;
	return out->failed ? -ENOMEM : size > 0 ? write(userdata, out->bytes, size) : 0;
}

void protobuf_done(struct protobuf *out)
{
	free(out->bytes);
}
