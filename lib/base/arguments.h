/* SPDX-License-Identifier: MIT */
#pragma once

/* Command-line handling that both programs share. Failures are logged and return -EINVAL. */

#include <getopt.h>
#include <stdint.h>

#include "base/problem.h"

/*
 * As getopt_long() with ':' leading its short options, but it returns 0 after the last. It refuses
 * abbreviations, which any new option could make ambiguous.
 */
int read_option(int argc, char *argv[], const char *short_options, const struct option *options,
		const char *help_command);

int duration_option(const char *name, const char *text, uint64_t least, uint64_t *ret);
int size_option(const char *name, const char *text, uint64_t least, uint64_t most, uint64_t *ret);

/* These parse as the _option() functions do, but describe a failure instead of logging it. */
int duration_value(const char *name, const char *text, uint64_t least, uint64_t *ret,
		   struct problem *problem);
int size_value(const char *name, const char *text, uint64_t least, uint64_t most, uint64_t *ret,
	       struct problem *problem);
