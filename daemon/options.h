/* SPDX-License-Identifier: MIT */
#pragma once

#include "daemon/storage/store.h"

struct options {
	const char *socket;
	bool continuous;
	uint64_t ring_size;
	struct store_options store;
	char directory[4096]; /* absolute, since clients are told of it */
};

/* Returns 1 to go on, 0 after --help or --version, or an error that it has logged. */
int options_parse(int argc, char *argv[], struct options *options);
