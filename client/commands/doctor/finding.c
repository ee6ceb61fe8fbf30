/* SPDX-License-Identifier: MIT */

#include "client/commands/doctor/finding.h"

#include <stdarg.h>

void conclude(struct finding *finding, const char *fix, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(finding->detail, sizeof(finding->detail), format, arguments);
	va_end(arguments);
	snprintf(finding->fix, sizeof(finding->fix), "%s", fix ?: "");
}
