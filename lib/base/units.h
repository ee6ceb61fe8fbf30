/* SPDX-License-Identifier: MIT */
#pragma once

/* Durations and sizes, spelled as systemd spells them. */

#include <stdint.h>

#define KIB UINT64_C(1024)
#define MIB (1024 * KIB)
#define GIB (1024 * MIB)

#define DURATION_EXAMPLES "10s, 500ms or '1min 30s'"
#define SIZE_EXAMPLES "512K, 64M or 1.5G"

/* Returned by value, so that a call can sit among printf()'s arguments. */
struct short_text {
	char text[48];
};

/* Both fail with -EINVAL or -ERANGE. A bare duration is in seconds; a size needs its unit. */
int parse_duration(const char *text, uint64_t *ret_ns);
int parse_size(const char *text, uint64_t *ret_bytes);
/* Such as 2.4GHz, or a bare number of hertz. It is at least 1. */
int parse_frequency(const char *text, uint64_t *ret_hertz);
/* A whole decimal number and nothing else. */
int parse_integer(const char *text, int64_t *ret);

struct short_text format_duration(uint64_t ns);
struct short_text format_size(uint64_t bytes);
/* In the largest unit that needs no rounding. */
struct short_text format_exact_duration(uint64_t ns);
struct short_text format_exact_size(uint64_t bytes);
/* With commas between thousands. */
struct short_text format_count(uint64_t count);
/* Such as "1 event" or "2,000 events". */
struct short_text format_counted(uint64_t count, const char *noun);
