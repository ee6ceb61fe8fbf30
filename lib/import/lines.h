/* SPDX-License-Identifier: MIT */
#pragma once

/* Lines of text, whatever their encoding and their ends, and atrace's compression. */

#include "base/io.h"

struct line {
	char *text; /* ends in NUL, and may be changed */
	size_t size;
	uint64_t number;
	bool is_whole; /* it had an end, and was not too long to hold */
};

struct lines;

/* start is how the input begins, and may be empty. The caller frees *ret with lines_free(). */
int lines_new(read_fn read, void *userdata, const char *start, size_t start_size,
	      struct lines **ret);
/* Accepts NULL. */
void lines_free(struct lines *lines);
DEFINE_CLEANUP(struct lines *, lines_free)

/* Returns 1 for a line, which lasts until the next call, 0 at the end, or the input's error. */
int lines_next(struct lines *lines, struct line *ret);
/* Says that the last line held an event. Without any, ERROR_LONG_WITHOUT_EVENTS ends the input. */
void lines_note_event(struct lines *lines);
/* How many bytes of text it has given. */
uint64_t lines_offset(const struct lines *lines);
