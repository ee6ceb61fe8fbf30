/* SPDX-License-Identifier: MIT */
#pragma once

/* The WINDOW options, which choose a stretch of time. Failures are logged. */

#include "client/options/command.h"
#include "history/selection.h"

enum {
	OPTION_LAST = 0x300,
	OPTION_SINCE,
	OPTION_UNTIL,
	OPTION_AROUND,
	OPTION_WINDOW,
};

// clang-format off
#define WINDOW_OPTIONS \
	{"last", required_argument, NULL, OPTION_LAST}, \
	{"since", required_argument, NULL, OPTION_SINCE}, \
	{"until", required_argument, NULL, OPTION_UNTIL}, \
	{"around", required_argument, NULL, OPTION_AROUND}, \
	{"window", required_argument, NULL, OPTION_WINDOW}
// clang-format on

#define WINDOW_HELP \
	"      --last TIME           The latest stretch, such as 30s (of the daemon's files, " \
	"1min)\n" \
	"      --since WHEN          From then, such as 14:03, -10min or @1798207387\n" \
	"      --until WHEN          With --since, up to then (now)\n" \
	"      --around WHEN         A stretch with that moment in its middle\n" \
	"      --window TIME         With --around, how long it is (10s; for a time such as\n" \
	"                            14:03, the rest of that minute too)\n"

/* As they were given. */
struct window_options {
	const char *last, *since, *until, *around, *length;
};

/* Returns whether the option is one of those. */
bool window_take_option(struct window_options *options, int code, const char *text);
bool window_is_given(const struct window_options *options);
/* Whether it is given as bare times of day. */
bool window_lacks_date(const struct window_options *options);

/* up_to_now says that the trace reaches the present, so that -10min is its last ten minutes. */
int window_resolve(const struct window_options *options, bool up_to_now, struct window *ret);

/*
 * After window_resolve(): moves bare times of day into the trace whose first and last files start
 * at these wall times, which are 0 if there are none. It warns of a time that could mean another.
 */
int window_place(const struct window_options *options, uint64_t first_start, uint64_t last_start,
		 struct window *window);
