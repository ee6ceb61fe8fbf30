/* SPDX-License-Identifier: MIT */
#pragma once

/* What the user is told of another program's file: why it is refused, or how far to trust it. */

#include "import/import.h"

/* Returns an error if that is all there is to say. */
int log_import(const char *name, const struct import_options *options,
	       const struct import_outcome *import, const struct trace_outcome *outcome);
