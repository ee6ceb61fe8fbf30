/* SPDX-License-Identifier: MIT */
#pragma once

/* Finds the ftrace text within systrace's HTML. */

#include "import/lines.h"

enum html_place {
	IN_PLAIN_TEXT,
	IN_HTML,
	AT_BLOCK_START, /* which may hold another kind of data */
	IN_BLOCK,
	IN_SCRIPT_STRING,
	IN_OWN_REPORT, /* which holds no trace */
};

bool opens_html(const char *line);
/* Moves on by a line of the page. Returns whether it is one of the trace's, as it has left it. */
bool html_unwrap(enum html_place *place, struct line *line);
