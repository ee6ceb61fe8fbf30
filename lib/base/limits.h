/* SPDX-License-Identifier: MIT */
#pragma once

/* How much a trace may ask of its reader. docs/file-format.md lists these. */

#include <stdbool.h>

#include "base/error.h"
#include "base/units.h"

/* Spans with 4K of constant text, the most regular data that tracerd writes, reach about 600. */
#define MAX_EXPANSION 4000
#define FREE_EXPANSION (64 * MIB)
/* Of text. systrace's HTML has a viewer of a few megabytes, and other tracers' data. */
#define MAX_WITHOUT_EVENTS (256 * MIB)
/* That is read whole. Perfetto's packets of scheduler events are under 1M. */
#define MAX_PROTOBUF_MESSAGE (32 * MIB)
#define MAX_IMPORTED_THREADS 500000
/* That are alive at once. */
#define MAX_ANALYSED_THREADS 1000000
/* That differ, in one profile. */
#define MAX_PROFILE_STACKS 1000000
#define MAX_INTERVALS 50000

static inline bool expands_too_much(uint64_t unpacked, uint64_t packed)
{
	return unpacked > FREE_EXPANSION && unpacked / MAX_EXPANSION > packed;
}
