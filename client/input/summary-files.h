/* SPDX-License-Identifier: MIT */
#pragma once

/* Summaries that are named one by one, as FILEs or by a fleet's manifest. Failures are logged. */

#include "client/input/summary-input.h"
#include "client/options/window.h"

bool are_summary_files(char *const *paths, size_t count);

/* Leaves *ret alone if none of them is in the window, and otherwise the caller frees it. */
int summary_files_open(char *const *paths, size_t count, struct window window, struct member member,
		       struct summary_input **ret);

/*
 * The same, but it first places the window within the files, and fails if it is empty. The window,
 * and the options that it came from, may be NULL.
 */
int summary_files_place(char *const *paths, size_t count, const struct window_options *options,
			struct window *window, struct summary_input **ret);
