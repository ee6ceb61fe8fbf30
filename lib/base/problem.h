/* SPDX-License-Identifier: MIT */
#pragma once

/* An error in words, for code whose caller decides where it goes: to the log, or to a client. */

#include "base/macros.h"

struct problem {
	char text[4096]; /* a line for each; what does not fit is dropped */
};

/* Adds a line, and returns -EINVAL. */
PRINTF_LIKE(2, 3) int problem_add(struct problem *problem, const char *format, ...);
/* Logs each line as an error, and returns -EINVAL. */
int problem_log(const struct problem *problem);
