/* SPDX-License-Identifier: MIT */
#pragma once

/*
 * Lines that are not events: headers, stacks, word of lost events, and events that cannot be read.
 */

#include "import/kernel/recording.h"

/* Starts out as zeros. */
struct asides {
	bool has_header; /* which makes it a trace, if an empty one */
	bool is_function_graph;
	unsigned statistics_cpu;
};

/* Returns whether it is a line that says nothing, or whose meaning the recording now has. */
bool asides_take(struct asides *asides, struct recording *recording, const char *line);
/* Adds a loss if the line says that others have been left out. asides_take() does this too. */
void look_for_cut(struct recording *recording, const char *line);
/* Whether the line has the name of a scheduler's event in it; or either that or such a payload. */
bool names_scheduler_event(const char *line);
bool holds_scheduler_event(const char *line);
/* For a file in which no event could be read: says what that line lacks, if that is plain. */
void explain_unreadable(const struct asides *asides, const char *line,
			struct import_outcome *outcome);
