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

#define MESSAGE_KEY "MESSAGE="
#define MAX_FIELDS 32

static const char *const level_names[] = {
	[LOG_ERR] = "error",
	[LOG_WARNING] = "warning",
	[LOG_INFO] = "info",
	[LOG_DEBUG] = "debug",
};

static _Atomic int max_level = LOG_INFO;
static bool to_journal;
static void (*copy_warning)(const char *text);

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

void log_copy_warnings(void (*copy)(const char *text))
{
	copy_warning = copy;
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

static int send_to_journal(int level, char *const *fields, char *message)
{
	char priority[32];
	struct iovec entry[MAX_FIELDS] = {
		{message, strlen(message)},
		{priority, snprintf(priority, sizeof(priority), "PRIORITY=%d", level)},
	};
	int count = 2;

	for (; *fields && count < MAX_FIELDS; fields++)
		entry[count++] = (struct iovec){*fields, strlen(*fields)};
	return sd_journal_sendv(entry, count);
}

PRINTF_LIKE(3, 0)
static void emit(int level, char *const *fields, const char *format, va_list arguments)
{
	char message[2048] = MESSAGE_KEY, *text = message + strlen(MESSAGE_KEY);

	if (level > max_level)
		return;
	vsnprintf(text, sizeof(message) - strlen(MESSAGE_KEY), format, arguments);
	if (copy_warning && level == LOG_WARNING)
		copy_warning(text);
	if (to_journal && send_to_journal(level, fields, message) >= 0)
		return;
	flockfile(stderr);
	fprintf(stderr, "%s: %s", program_invocation_short_name,
		level == LOG_WARNING ? "warning: " : "");
	print_escaped(stderr, text);
	fputc('\n', stderr);
	funlockfile(stderr);
}

void log_message(int level, int error, const char *format, ...)
{
	const char *cause = error_is_errno(error) ? NULL : strstr(format, "%m");
	char number[32], own_format[1024];
	va_list arguments;

	/* printf() knows only the system's errors. */
	if (cause)
		snprintf(own_format, sizeof(own_format), "%.*s%s%s", (int)(cause - format), format,
			 error_text(error), cause + strlen("%m"));
	snprintf(number, sizeof(number), "ERRNO=%d", abs(error));
	errno = abs(error);
	va_start(arguments, format);
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wformat-nonliteral" /* error_text() has no % in it */
	emit(level, (char *const[]){error && error_is_errno(error) ? number : NULL, NULL},
	     cause ? own_format : format, arguments);
#pragma GCC diagnostic pop
	va_end(arguments);
}

void log_with_fields(int level, char *const *fields, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	emit(level, fields, format, arguments);
	va_end(arguments);
}
