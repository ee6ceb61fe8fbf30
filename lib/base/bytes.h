/* SPDX-License-Identifier: MIT */
#pragma once

/* Numbers as LEB128 varints, and text after its size, for tracerd's own binary formats. */

#include <stdint.h>

#include "base/macros.h"

/* Starts out as zeros. It remembers running out of memory, so the caller checks only once. */
struct bytes {
	uint8_t *data;
	size_t size, capacity;
	bool failed;
};

void bytes_put(struct bytes *bytes, const void *data, size_t size);
void bytes_put_number(struct bytes *bytes, uint64_t number);
/* Zigzag, so that a small negative one is short too. */
void bytes_put_signed(struct bytes *bytes, int64_t number);
void bytes_put_sized(struct bytes *bytes, const void *data, size_t size);
/* With its NUL, so that a reader can use it in place. NULL has a size of 0. */
void bytes_put_text(struct bytes *bytes, const char *text);
/* A write_fn whose userdata is the bytes. */
int bytes_write(void *userdata, const void *data, size_t size);
void bytes_done(struct bytes *bytes);

static inline void bytes_done_at_exit(struct bytes *bytes)
{
	bytes_done(bytes);
}

/* After the first value that is missing or out of range, it has failed and gives only zeros. */
struct cursor {
	const uint8_t *at, *end;
	bool failed;
};

static inline struct cursor cursor_over(const struct bytes *bytes)
{
	return bytes->size > 0 ? (struct cursor){bytes->data, bytes->data + bytes->size}
			       : (struct cursor){};
}

static inline uint64_t cursor_fail(struct cursor *cursor)
{
	cursor->failed = true;
	cursor->at = cursor->end;
	return 0;
}

static inline uint8_t cursor_byte(struct cursor *cursor)
{
	return likely(cursor->at < cursor->end) ? *cursor->at++ : cursor_fail(cursor);
}

uint64_t cursor_long_number(struct cursor *cursor);

/* No branch chooses between one byte and two, since those are about as likely as each other. */
static inline uint64_t cursor_number(struct cursor *cursor)
{
	const uint8_t *at = cursor->at;
	unsigned has_second;

	if (unlikely(cursor->end - at < 2 || at[0] & at[1] & 0x80))
		return cursor_long_number(cursor);
	has_second = at[0] >> 7;
	cursor->at += 1 + has_second;
	return (at[0] & 0x7fU) | (at[1] * has_second) << 7;
}

static inline uint64_t cursor_number_below(struct cursor *cursor, uint64_t limit)
{
	uint64_t number = cursor_number(cursor);

	return likely(number < limit) ? number : cursor_fail(cursor);
}

/* The length of a list, which cannot exceed the bytes that are left. */
static inline size_t cursor_count(struct cursor *cursor)
{
	return cursor_number_below(cursor, cursor->end - cursor->at);
}

int64_t cursor_signed(struct cursor *cursor);
/* These two point into the cursor's data. The second gives NULL for NULL, and after a failure. */
const void *cursor_sized(struct cursor *cursor, size_t *ret_size);
const char *cursor_text(struct cursor *cursor);
