/* SPDX-License-Identifier: MIT */
#pragma once

/* What the commands that analyse share: [FILE...] WINDOW WHO. Failures are logged. */

#include "analysis/report/report.h"
#include "client/input/source.h"
#include "client/input/who.h"

/* What --limit all gives. */
#define NO_LIMIT INT32_MAX

enum {
	OPTION_LIMIT = 0x400,
	OPTION_SOURCE,
};

// clang-format off
#define LIMIT_OPTION {"limit", required_argument, NULL, OPTION_LIMIT}
#define SOURCE_OPTION {"source", required_argument, NULL, OPTION_SOURCE}
// clang-format on

#define SOURCE_HELP \
	"      --source WHICH        Only events, or only summaries (events, while they are " \
	"kept)\n"

#define FILES_HELP \
	"A FILE is FXT, packed, perf.data, trace.dat, from Perfetto or SchedViz, ftrace text, a\n" \
	"directory of rotating files, or - for standard input. Without one, reads the daemon's " \
	"files.\n\n" CLOCK_RATE_HELP
#define QUERY_HELP FILES_HELP WINDOW_HELP WHO_HELP

/* Starts out as zeros. */
struct query {
	struct window_options window;
	struct selector selector;
	struct who *who;
	size_t limit;               /* 0 unless it was given */
	enum summary_use summaries; /* a command that can use any sets this before it opens */
	const char *source_option;
	struct source *source;
	struct summary *loaded; /* a list, with one for each host */
};

void query_done(struct query *query);

static inline void query_done_at_exit(struct query *query)
{
	query_done(query);
}

/* For any of the options above, or of WINDOW or WHO. */
int query_take_option(struct query *query, int code, const char *text);
enum summary_use query_summary_use(const struct query *query);
/* After the options. Returns an exit status. With again, the source can be read twice. */
int query_open(struct query *query, const struct invocation *invocation, bool again);

/* As source_choose_host(). No report of the query may be left. */
void query_choose_host(struct query *query, const char *name);
/* Fills in loaded, the first time. */
int query_load_summaries(struct query *query);
/* source_read(), by which the query learns what its WHO matches. */
int query_read(const struct query *query, event_sink_fn sink, void *userdata);
/* Reads the source into the analysis. A host that has only such a summary gets an empty stream. */
int query_analyse(const struct query *query, struct analysis *analysis);
/* Leaves out the events after that boot time, and so the stream's end. */
int query_analyse_until(const struct query *query, struct analysis *analysis, uint64_t time);
/* Reads the source into a new report, which the caller frees. It fails if no thread is selected. */
int query_report(struct query *query, const struct report_options *options, struct report **ret);
int log_no_match(const struct query *query);
/* Gives what advice there is on the query, and returns the exit status for the result. */
int query_status(const struct query *query, int result);
