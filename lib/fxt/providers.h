/* SPDX-License-Identifier: MIT */
#pragma once

/* What a reader has been told by each provider: its strings, its threads and its tick rate. */

#include "fxt/layout.h"

struct table_string {
	const char *text; /* NULL until it is defined */
	uint32_t size;
};

struct table_thread {
	uint64_t process, thread;
	bool defined;
};

struct provider {
	uint32_t id;
	uint32_t n_strings; /* that there is room for */
	uint64_t ticks_per_second;
	struct table_string *strings;
	struct table_thread threads[MAX_THREAD_INDEX + 1];
	struct provider *next;
};

#define PROVIDER_BUCKETS 256

/* Starts out as zeros, but for copies_text. Its functions fail with -ENOMEM or -E2BIG. */
struct providers {
	struct provider *current;
	struct provider *buckets[PROVIDER_BUCKETS];
	size_t memory;
	bool copies_text; /* because the input does not stay */
};

/* Makes that one current, and with forget, empties its tables. */
int providers_select(struct providers *providers, uint32_t id, bool forget);
int providers_define_string(struct providers *providers, uint16_t index, const char *text,
			    uint32_t size);
void providers_done(struct providers *providers);
