/* SPDX-License-Identifier: MIT */
#pragma once

/* Lists of categories, as people write them: names and globs, divided by commas or spaces. */

#include <stdbool.h>
#include <stddef.h>

#define PATTERN_SEPARATORS ", "
#define MAX_PATTERN_SIZE 127

/* Moves *list past the next, which it copies. Returns its length uncut, or 0 at the end. */
size_t patterns_next(const char **list, char ret[static MAX_PATTERN_SIZE + 1]);
/* "all" matches any. */
bool patterns_match(const char *list, const char *category);
