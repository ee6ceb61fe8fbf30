/* SPDX-License-Identifier: MIT */
#pragma once

/*
 * Traces a SQLite connection's statements as spans. It is all in this header, so that only programs
 * that include it depend on SQLite.
 */

#include <sqlite3.h>
#include <string.h>

#include "tracer.h"

#ifndef TRACER_DISABLE
/* SQLite announces a trigger with a comment, and a statement within another with "-- " first. */
static inline bool tracer_is_trigger_(const char *text, const char *announced)
{
	return text && strcmp(announced, text) != 0 &&
	       (strncmp(announced, "-- ", 3) != 0 || strcmp(announced + 3, text) != 0);
}

static inline int tracer_on_statement_(unsigned what, void *userdata, void *handle, void *detail)
{
	/* Cursors need not nest, so a statement that begins while another is under way is async. */
	static __thread const void *outermost;
	sqlite3_stmt *statement = (sqlite3_stmt *)handle;
	const char *text = sqlite3_sql(statement);

	(void)userdata;
	if (what == SQLITE_TRACE_PROFILE && outermost == handle) {
		outermost = NULL;
		TRACE_END("sqlite");
	} else if (what == SQLITE_TRACE_PROFILE) {
		TRACE_ASYNC_END("sqlite", text, (uintptr_t)handle);
	} else if (tracer_is_trigger_(text, (const char *)detail)) {
		TRACE_INSTANT("sqlite", (const char *)detail);
	} else if (outermost && outermost != handle) {
		TRACE_ASYNC_BEGIN("sqlite", text, (uintptr_t)handle);
	} else {
		/* It was last seen here unfinished, so it has finished on another thread. */
		if (outermost)
			TRACE_END("sqlite");
		outermost = handle;
		TRACE_BEGIN("sqlite", text);
	}
	return 0;
}
#endif

/*
 * Each run of a statement becomes a span in the category "sqlite", from its first step until it is
 * done or reset. Its name is the statement's text, without the values that are bound to it. This
 * replaces any sqlite3_trace_v2() callback, and returns that function's result. The span of a
 * statement that finishes on another thread stays open until it runs again on the first.
 */
static inline int tracer_trace_sqlite(sqlite3 *connection)
{
#ifdef TRACER_DISABLE
	(void)connection;
	return SQLITE_OK;
#else
	return sqlite3_trace_v2(connection, SQLITE_TRACE_STMT | SQLITE_TRACE_PROFILE,
				tracer_on_statement_, NULL);
#endif
}
