/* SPDX-License-Identifier: MIT */
#pragma once

/* What follows an event's name in a line of text. */

#include "import/kernel/recording.h"
#include "import/text/ftrace-line.h"

/* Completes the line's record, and adds it. Returns whether the payload could be read. */
bool recording_add_line(struct recording *recording, struct ftrace_line *line);
/* Whether the line is one of perf's own records, such as PERF_RECORD_COMM. */
bool is_side_band_line(const struct ftrace_line *line);
