/* SPDX-License-Identifier: MIT */

#include "formats/wire.h"

#include <endian.h>
#include <errno.h>
#include <string.h>

#define MAX_VARINT_SIZE 10

enum {
	WIRE_VARINT = 0,
	WIRE_FIXED64 = 1,
	WIRE_SIZED = 2
};

static bool reserve(struct wire *wire, size_t size)
{
	if (unlikely(size > wire->capacity - wire->size)) {
		size_t capacity = 2 * wire->capacity + size;
		uint8_t *bytes = realloc(wire->bytes, capacity);

		if (!bytes) {
			wire->failed = true;
			return false;
		}
		wire->bytes = bytes;
		wire->capacity = capacity;
	}
	return true;
}

static size_t encode(uint8_t *out, uint64_t value)
{
	size_t size = 0;

	for (; value > 0x7f; value >>= 7)
		out[size++] = value | 0x80;
	out[size++] = value;
	return size;
}

void wire_varint(struct wire *wire, uint64_t value)
{
	if (reserve(wire, MAX_VARINT_SIZE))
		wire->size += encode(wire->bytes + wire->size, value);
}

void wire_append(struct wire *wire, const void *data, size_t size)
{
	if (size == 0 || !reserve(wire, size))
		return;
	memcpy(wire->bytes + wire->size, data, size);
	wire->size += size;
}

void wire_number(struct wire *wire, unsigned field, uint64_t value)
{
	wire_varint(wire, field << 3 | WIRE_VARINT);
	wire_varint(wire, value);
}

void wire_fixed(struct wire *wire, unsigned field, uint64_t bits)
{
	wire_varint(wire, field << 3 | WIRE_FIXED64);
	wire_append(wire, &(uint64_t){htole64(bits)}, sizeof(bits));
}

void wire_bytes(struct wire *wire, unsigned field, const void *data, size_t size)
{
	wire_varint(wire, field << 3 | WIRE_SIZED);
	wire_varint(wire, size);
	wire_append(wire, data, size);
}

void wire_text(struct wire *wire, unsigned field, const char *text)
{
	if (text)
		wire_bytes(wire, field, text, strlen(text));
}

/* Most are short, and one byte holds their size. */
size_t wire_begin(struct wire *wire, unsigned field)
{
	wire_bytes(wire, field, NULL, 0);
	return wire->size;
}

void wire_end(struct wire *wire, size_t begun)
{
	uint8_t varint[MAX_VARINT_SIZE];
	size_t size = wire->size - begun, more = encode(varint, size) - 1;

	if (!reserve(wire, more) || wire->failed)
		return;
	if (more > 0)
		memmove(wire->bytes + begun + more, wire->bytes + begun, size);
	memcpy(wire->bytes + begun - 1, varint, more + 1);
	wire->size += more;
}

int wire_flush(struct wire *wire, write_fn write, void *userdata)
{
	size_t size = wire->size;

	wire->size = 0;
	return wire->failed ? -ENOMEM : size > 0 ? write(userdata, wire->bytes, size) : 0;
}

void wire_done(struct wire *wire)
{
	free(wire->bytes);
}
