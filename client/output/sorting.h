/* SPDX-License-Identifier: MIT */
#pragma once

/* The orders in which rows can be listed. */

#include "analysis/report/spans.h"

/* The largest first, but names from A to Z. */
enum sort_key {
	SORT_DEFAULT, /* whatever suits the list */
	SORT_NAME,
	SORT_RUN,
	SORT_WAIT,
	SORT_SLEEP,
	SORT_P50,
	SORT_P99,
	SORT_MAX,
	/* Spans lack these. */
	SORT_SWITCHES,
	SORT_WAKEUPS,
	SORT_MIGRATIONS,
	N_SORT_KEYS,
};

/* For --sort. A failure is logged. */
int sort_option(const char *text, enum sort_key *ret);

/* These give 0 for a key that is not one of their figures. */
uint64_t tally_sort_value(const struct tally *tally, enum sort_key key);
uint64_t span_sort_value(const struct span_account *span, enum sort_key key);
