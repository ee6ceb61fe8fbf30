/* SPDX-License-Identifier: MIT */

#include "base/log.h"

#include <errno.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>
#include <sys/stat.h>

#define SD_JOURNAL_SUPPRESS_LOCATION
#include <systemd/sd-journal.h>

#include "base/text.h"

static const char *const level_names[] = {
	[LOG_ERR] = "error",
	[LOG_WARNING] = "warning",
	[LOG_INFO] = "info",
	[LOG_DEBUG] = "debug",
};

static _Atomic int max_level = LOG_INFO;
static bool to_journal;

void log_prefer_journal(void)
{
	const char *stream = getenv("JOURNAL_STREAM");
	struct stat status;
	char ours[64];

	if (!stream || fstat(STDERR_FILENO, &status) < 0)
		return;
	snprintf(ours, sizeof(ours), "%ju:%ju", (uintmax_t)status.st_dev, (uintmax_t)status.st_ino);
	to_journal = strcmp(stream, ours) == 0;
}

void log_set_level(int level)
{
	max_level = level;
}

int log_level_for_name(const char *name)
{
	for (int level = 0; level < (int)ELEMENTS(level_names); level++)
		if (level_names[level] && strcasecmp(level_names[level], name) == 0)
			return level;
	return -EINVAL;
}

const char *log_level_name(int level)
{
	return level_names[level];
}

void log_message(int level, int error, const char *format, ...)
{
	va_list arguments;
	char text[2048];

	if (level > max_level)
		return;
	errno = abs(error);
	va_start(arguments, format);
	vsnprintf(text, sizeof(text), format, arguments);
	va_end(arguments);

	if (to_journal && sd_journal_send("MESSAGE=%s", text, "PRIORITY=%d", level,
					  error ? "ERRNO=%d" : NULL, abs(error), NULL) >= 0)
		return;
	flockfile(stderr);
	fprintf(stderr, "%s: %s", program_invocation_short_name,
		level == LOG_WARNING ? "warning: " : "");
	print_escaped(stderr, text);
	fputc('\n', stderr);
	funlockfile(stderr);
}
