/* SPDX-License-Identifier: MIT */
#pragma once

/* Spells events as lines of ftrace text. */

#include "base/text-output.h"
#include "export/export.h"

/* Returns 0 or EVENT_LEFT_OUT. A failure shows in the stream's error flag. */
int systrace_print(FILE *out, const struct event *event, const struct sched_state *state);
