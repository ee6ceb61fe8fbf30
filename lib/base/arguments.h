/* SPDX-License-Identifier: MIT */
#pragma once

/* Command-line handling that both programs share. Failures are logged and return -EINVAL. */

#include <getopt.h>
#include <stdint.h>

#include "base/problem.h"

/* For getopt_long() having returned '?' or ':', with an option string that starts with ':'. */
int bad_option(int code, char *const argv[], const char *help_command);

int duration_option(const char *name, const char *text, uint64_t least, uint64_t *ret);
int size_option(const char *name, const char *text, uint64_t least, uint64_t most, uint64_t *ret);

/* The same, but these describe a failure instead of logging it. */
int duration_value(const char *name, const char *text, uint64_t least, uint64_t *ret,
		   struct problem *problem);
int size_value(const char *name, const char *text, uint64_t least, uint64_t most, uint64_t *ret,
	       struct problem *problem);
