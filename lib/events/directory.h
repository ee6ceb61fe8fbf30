/* SPDX-License-Identifier: MIT */
#pragma once

/*
 * The rotating files. Their names are the only index:
 *
 *   tracerd-0000000042-20261225T140307Z.fxt.zst
 *
 * The sequence number keeps them in order when the wall clock steps back.
 */

#include <stdbool.h>
#include <stdint.h>

#include "base/compressor.h"

#define UNFINISHED_SUFFIX ".part"

struct stored_name {
	char text[80];
};

struct stored_file {
	struct stored_name name;
	uint64_t sequence;
	uint64_t start, modified; /* wall time; the start is to the second */
	uint64_t size;
	bool finished;
};

struct stored_name stored_name_for(uint64_t sequence, uint64_t start, enum compression compression,
				   bool finished);

/* Lists tracerd's files and no others, oldest first. The caller frees *ret. */
int directory_list(const char *path, struct stored_file **ret, size_t *ret_count);
