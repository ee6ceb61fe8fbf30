/* SPDX-License-Identifier: MIT */
#pragma once

/* The moment at which diff divides a trace. Failures are logged. */

#include "client/input/source.h"

/* The wall time of the last mark that has this text, or matches it as a glob. */
int find_mark(const struct source_request *whole, const char *text, uint64_t *ret);
