/* SPDX-License-Identifier: MIT */
#pragma once

/* The numbers that the writer and the reader share. */

#include "fxt/fxt.h"

#define ALWAYS_INLINE inline __attribute__((always_inline))
#define RARELY(condition) __builtin_expect(!!(condition), 0)

#define MAGIC UINT64_C(0x0016547846040010)
#define WORD_SIZE sizeof(uint64_t)
#define MAX_RECORD_WORDS 4095
#define MAX_STRING_INDEX 0x7fff
#define MAX_THREAD_INDEX 0xff
#define INLINE_STRING 0x8000
#define NANOSECOND_TICKS UINT64_C(1000000000)

enum record_type {
	RECORD_METADATA = 0,
	RECORD_INITIALIZATION = 1,
	RECORD_STRING = 2,
	RECORD_THREAD = 3,
	RECORD_EVENT = 4,
	RECORD_BLOB = 5,
	RECORD_USERSPACE_OBJECT = 6,
	RECORD_KERNEL_OBJECT = 7,
	RECORD_SCHEDULING = 8,
	RECORD_LOG = 9,
	RECORD_LARGE = 15,
};

enum metadata_type {
	METADATA_PROVIDER_INFO = 1,
	METADATA_PROVIDER_SECTION = 2,
	METADATA_PROVIDER_EVENT = 3,
};

enum scheduling_type {
	SCHEDULING_LEGACY_SWITCH = 0,
	SCHEDULING_SWITCH = 1,
	SCHEDULING_WAKEUP = 2,
};

#define LARGE_BLOB 0

enum large_blob_format {
	BLOB_WITH_METADATA = 0,
	BLOB_WITHOUT_METADATA = 1,
};

static inline size_t words_for(size_t bytes)
{
	return (bytes + WORD_SIZE - 1) / WORD_SIZE;
}

static inline bool has_trailer(enum fxt_event_kind kind)
{
	return kind == FXT_EVENT_COUNTER ||
	       (kind >= FXT_EVENT_COMPLETE && kind <= FXT_EVENT_FLOW_END);
}
