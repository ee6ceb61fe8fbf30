/* SPDX-License-Identifier: MIT */
#pragma once

/* How much a trace may ask of its reader. docs/file-format.md lists these. */

#include <errno.h>
#include <stdbool.h>

#include "base/units.h"

/* Spans with 4K of constant text, the most regular data that tracerd writes, reach about 600. */
#define MAX_EXPANSION 4000
#define FREE_EXPANSION (64 * MIB)
/* Of text. systrace's HTML has a viewer of a few megabytes, and other tracers' data. */
#define MAX_WITHOUT_EVENTS (256 * MIB)
#define MAX_IMPORTED_THREADS 500000
/* That are alive, or that a report has an account of. */
#define MAX_ANALYSED_THREADS 1000000

/* No file or allocation gives these errors. */
enum {
	TOO_MUCH_EXPANSION = -ENOSR,
	TOO_LONG_WITHOUT_EVENTS = -ENOSTR,
	TOO_MANY_IMPORTED_THREADS = -EUSERS,
	TOO_MANY_ANALYSED_THREADS = -ETOOMANYREFS,
	CPU_OUT_OF_RANGE = -ECHRNG,
	TOO_LARGE_TABLES = -E2BIG, /* as libfxt gives it */
};

static inline bool expands_too_much(uint64_t unpacked, uint64_t packed)
{
	return unpacked > FREE_EXPANSION && unpacked / MAX_EXPANSION > packed;
}

/* What follows the trace's name in a sentence, or NULL if the error is none of those. */
const char *limit_explanation(int error);
