/* SPDX-License-Identifier: MIT */

#include "client/output/progress.h"

#include <stdarg.h>

#define CLEAR_LINE "\r\033[K"

static bool is_shown;

void progress_show(const char *format, ...)
{
	va_list arguments;
	char line[256];

	if (!isatty(STDERR_FILENO))
		return;
	va_start(arguments, format);
	vsnprintf(line, sizeof(line), format, arguments);
	va_end(arguments);
	fprintf(stderr, CLEAR_LINE "%s", line);
	is_shown = true;
}

void progress_hide(void)
{
	if (is_shown)
		fputs(CLEAR_LINE, stderr);
	is_shown = false;
}
