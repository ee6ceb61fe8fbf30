/* SPDX-License-Identifier: MIT */
#pragma once

/* Messages from the programs. Libraries return errors instead. */

#include <syslog.h>

#include "base/macros.h"

/* Sends messages to the journal, with their priority, if standard error already goes there. */
void log_prefer_journal(void);
void log_set_level(int level);
/* The names are "error", "warning", "info" and "debug". -EINVAL for any other. */
int log_level_for_name(const char *name);
const char *log_level_name(int level);

/* %m stands for error, which may have either sign. */
PRINTF_LIKE(3, 4) void log_message(int level, int error, const char *format, ...);

/* The journal gets the fields too: a list of KEY=value that ends with NULL. */
PRINTF_LIKE(3, 4) void log_with_fields(int level, char *const *fields, const char *format, ...);

/* Evaluates to the negative error, so that it can be logged and returned in one statement. */
#define log_error(error, ...) \
	({ \
		int error_ = (error); \
		log_message(LOG_ERR, error_, __VA_ARGS__); \
		error_ > 0 ? -error_ : error_ ?: -1; \
	})
#define log_warning(error, ...) log_message(LOG_WARNING, error, __VA_ARGS__)
#define log_info(...) log_message(LOG_INFO, 0, __VA_ARGS__)
#define log_debug(...) log_message(LOG_DEBUG, 0, __VA_ARGS__)
#define log_no_memory() log_error(ENOMEM, "Out of memory.")
#define log_temporary_file_error(error) \
	log_error(error, "Cannot write a temporary file: %m. TMPDIR says where they go.")

/* From now on, this gets the text of each warning too. Only one thread may log meanwhile. */
void log_copy_warnings(void (*copy)(const char *text));
