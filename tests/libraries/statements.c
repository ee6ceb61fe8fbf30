/* SPDX-License-Identifier: MIT */

/* Runs SQLite statements in the ways that they can overlap, and saves the trace as own.json. */

#include <stdlib.h>
#include <tracer-sqlite.h>

static sqlite3 *database;

static void must(bool condition)
{
	if (!condition)
		abort();
}

static sqlite3_stmt *start(const char *text)
{
	sqlite3_stmt *statement;

	must(sqlite3_prepare_v2(database, text, -1, &statement, NULL) == SQLITE_OK);
	sqlite3_bind_text(statement, 1, "secret", -1, SQLITE_STATIC);
	sqlite3_step(statement);
	return statement;
}

int main(void)
{
	struct tracer_trace *trace;
	sqlite3_stmt *first, *second;

	must(sqlite3_open(":memory:", &database) == SQLITE_OK);
	must(sqlite3_exec(
		     database,
		     "create table t(a); create table log(a);"
		     "create trigger note after insert on t begin insert into log values (1); end",
		     NULL, NULL, NULL) == SQLITE_OK);
	must(tracer_trace_new("sqlite", 0, &trace) == 0 &&
	     tracer_trace_sqlite(database) == SQLITE_OK);

	sqlite3_finalize(start("insert into t values (?)"));
	first = start("select a from t");
	second = start("select a from log");
	sqlite3_finalize(first);
	sqlite3_finalize(second);

	must(tracer_trace_save(trace, TRACER_FORMAT_JSON, "own.json") == 0);
	tracer_trace_destroy(trace);
	return sqlite3_close(database);
}
