/* SPDX-License-Identifier: MIT */
#pragma once

#include <check.h>
#include <errno.h>
#include <string.h>

#include "base/io.h"

/* Defines a test and registers it, under the name of its file. */
#define TEST(name) \
	static void name##_body(void); \
	START_TEST(name) \
	{ \
		name##_body(); \
	} \
	END_TEST \
	__attribute__((constructor)) static void name##_register(void) \
	{ \
		register_test(__FILE__, name); \
	} \
	static void name##_body(void)

#define ck_ok(call) ck_assert_int_ge((call), 0)

void register_test(const char *file, const TTest *test);

/* Bytes in memory, as the userdata of a write_fn or a read_fn. */
struct buffer {
	char *data;
	size_t size, read;
	size_t max_read; /* for each call; 0 for no limit */
};

int buffer_write(void *userdata, const void *data, size_t size);
ssize_t buffer_read(void *userdata, void *data, size_t size);

static inline void buffer_done_at_exit(struct buffer *buffer)
{
	free(buffer->data);
}

/* Its sequence is the same on every run. */
unsigned random_below(unsigned limit);

/* An empty directory for this test, removed at the end of the run. */
const char *scratch_directory(void);
PRINTF_LIKE(2, 3) void make_file(const char *text, const char *relative_path_format, ...);
