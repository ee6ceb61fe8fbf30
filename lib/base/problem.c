/* SPDX-License-Identifier: MIT */

#include "base/problem.h"

#include <errno.h>
#include <stdarg.h>
#include <string.h>

#include "base/log.h"

int problem_add(struct problem *problem, const char *format, ...)
{
	size_t length = strlen(problem->text);
	char line[sizeof(problem->text) / 2];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(line, sizeof(line), format, arguments);
	va_end(arguments);
	if (length + 1 + strlen(line) < sizeof(problem->text))
		stpcpy(stpcpy(problem->text + length, length > 0 ? "\n" : ""), line);
	return -EINVAL;
}

int problem_log(const struct problem *problem)
{
	struct problem copy = *problem;

	for (char *rest = copy.text, *line; (line = strsep(&rest, "\n"));)
		log_message(LOG_ERR, 0, "%s", line);
	return -EINVAL;
}
