/* SPDX-License-Identifier: MIT */
#pragma once

/* What the user is told of input that cannot be read, or only in part. */

#include "codec/codec.h"
#include "history/directory.h"
#include "stream/coverage.h"

/* What a message calls that FILE. */
const char *input_name(const char *path);
int log_unreadable(const char *name, int error);

/* Says what is wrong with a rotating file. Returns an error unless the others are worth reading. */
int log_stored_file_trouble(const char *directory, const struct stored_file *file,
			    const struct trace_outcome *outcome);
/* Says what is wrong with any other file. Returns an error unless some of it could be used. */
int log_trouble(const char *name, const struct trace_outcome *outcome);

/* now is the wall time, or 0 if the history is not this host's own. */
void warn_of_holes(const struct coverage *coverage, uint64_t now);
