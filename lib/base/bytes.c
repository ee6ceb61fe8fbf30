/* SPDX-License-Identifier: MIT */

#include "base/bytes.h"

#include <string.h>

#define MAX_VARINT_SIZE 10
#define MIN_CAPACITY 256

static bool make_room(struct bytes *bytes, size_t size)
{
	size_t capacity;
	uint8_t *data;

	if (likely(bytes->capacity - bytes->size >= size))
		return true;
	capacity = MAX(2 * (bytes->size + size), MIN_CAPACITY);
	data = realloc(bytes->data, capacity);
	if (!data) {
		bytes->failed = true;
		return false;
	}
	bytes->data = data;
	bytes->capacity = capacity;
	return true;
}

void bytes_put(struct bytes *bytes, const void *data, size_t size)
{
	if (size == 0 || !make_room(bytes, size))
		return;
	memcpy(bytes->data + bytes->size, data, size);
	bytes->size += size;
}

void bytes_put_number(struct bytes *bytes, uint64_t number)
{
	if (!make_room(bytes, MAX_VARINT_SIZE))
		return;
	for (; number >= 0x80; number >>= 7)
		bytes->data[bytes->size++] = number | 0x80;
	bytes->data[bytes->size++] = number;
}

void bytes_put_signed(struct bytes *bytes, int64_t number)
{
	bytes_put_number(bytes, (uint64_t)number << 1 ^ (number < 0 ? UINT64_MAX : 0));
}

void bytes_put_sized(struct bytes *bytes, const void *data, size_t size)
{
	bytes_put_number(bytes, size);
	bytes_put(bytes, data, size);
}

void bytes_put_text(struct bytes *bytes, const char *text)
{
	bytes_put_sized(bytes, text, text ? strlen(text) + 1 : 0);
}

int bytes_write(void *userdata, const void *data, size_t size)
{
	struct bytes *bytes = userdata;

	bytes_put(bytes, data, size);
	return bytes->failed ? -ENOMEM : 0;
}

void bytes_done(struct bytes *bytes)
{
	free(bytes->data);
	*bytes = (struct bytes){};
}

uint64_t cursor_long_number(struct cursor *cursor)
{
	uint64_t number = 0;

	for (unsigned shift = 0; shift < 64 && cursor->at < cursor->end; shift += 7) {
		uint8_t byte = *cursor->at++;

		number |= (uint64_t)(byte & 0x7f) << shift;
		if (byte < 0x80)
			return number;
	}
	return cursor_fail(cursor);
}

int64_t cursor_signed(struct cursor *cursor)
{
	uint64_t number = cursor_number(cursor);

	return (int64_t)(number >> 1 ^ (number & 1 ? UINT64_MAX : 0));
}

const void *cursor_sized(struct cursor *cursor, size_t *ret_size)
{
	uint64_t size = cursor_number(cursor);

	*ret_size = size <= (size_t)(cursor->end - cursor->at) ? size : cursor_fail(cursor);
	cursor->at += *ret_size;
	return cursor->at - *ret_size;
}

const char *cursor_text(struct cursor *cursor)
{
	size_t size;
	const char *text = cursor_sized(cursor, &size);

	if (size > 0 && text[size - 1] != '\0')
		size = cursor_fail(cursor);
	return size > 0 ? text : NULL;
}
