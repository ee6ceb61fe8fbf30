/* SPDX-License-Identifier: MIT */
#pragma once

/*
 * The privileged half. It opens files and parses none. It does not trust the other half, which can
 * therefore get only programs, libraries, perf maps, and where processes have mapped them.
 */

#include "unwinder/downloads.h"

#define MAX_REFUSED 64

/* Starts out as zeros. */
struct opener {
	struct file_identity refused[MAX_REFUSED];
	size_t n_refused;
	struct downloads downloads;
};

/* Answers requests until the other end is closed. */
void opener_serve(struct opener *opener, int fd);
/* For a binary that has crashed the parser. */
void opener_refuse(struct opener *opener, struct file_identity identity);
