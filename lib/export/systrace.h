/* SPDX-License-Identifier: MIT */
#pragma once

/* Spells events as lines of ftrace text. */

#include "base/text-output.h"
#include "export/export.h"

#define SYSTRACE_HEADER "# tracer: nop\n#\n"

/* For all but a program's events. A failure shows in the stream's error flag. */
void systrace_print(FILE *out, const struct event *event, const struct sched_state *state);
