/* SPDX-License-Identifier: MIT */
#pragma once

/* Wall-clock times as text. All are in nanoseconds since the epoch. */

#include <stdbool.h>

#include "base/units.h"

#define TIMESTAMP_EXAMPLES "14:03, '2026-12-25 14:03:07.5 UTC', -10min, +10s or @1798207387"

/*
 * Reads what journalctl reads, and RFC 3339. A time without a zone is local, and one without a
 * date is on the day of now. Fails with -EINVAL or -ERANGE. For a zone such as Europe/Berlin it
 * sets TZ for a moment, so no other thread may be running.
 */
int parse_timestamp(const char *text, uint64_t now, uint64_t *ret);

/* A local time comes twice when summer time ends. This gives both; parse_timestamp(), the first. */
int parse_timestamp_readings(const char *text, uint64_t now, uint64_t ret[static 2]);

/* Whether the text counts back from now, as -10min and "10min ago" do. */
bool timestamp_is_relative(const char *text);
/* Whether it is a time of day and no more. */
bool timestamp_lacks_date(const char *text);
/* Whether it has a time of day, but only to the minute. */
bool timestamp_lacks_seconds(const char *text);

/* 2026-12-25T14:03:07.000000000Z */
struct short_text format_rfc3339(uint64_t time);
/* 20261225T140307Z, for names. */
struct short_text format_compact_time(uint64_t time);
/* 2026-12-25 15:03:07 CET, for people. */
struct short_text format_local_time(uint64_t time);
/* 2026-12-25 15:03:07.250 CET */
struct short_text format_local_milliseconds(uint64_t time);
