/* SPDX-License-Identifier: MIT */
#pragma once

/* Makes sense of one whole record. */

#include <endian.h>

#include "fxt/providers.h"

struct parser {
	struct fxt_record record;
	struct fxt_argument arguments[FXT_MAX_ARGUMENTS];
	struct providers providers;
};

/* Fills in the parser's record. Returns 1, or fails as fxt_reader_next() does. */
int parse_record(struct parser *parser, const char *start, size_t size);

static inline uint64_t bits(uint64_t word, unsigned first, unsigned last)
{
	return (word >> first) & (UINT64_MAX >> (63 - (last - first)));
}

static inline uint64_t load_word(const char *at)
{
	uint64_t word;

	memcpy(&word, at, sizeof(word));
	return le64toh(word);
}
