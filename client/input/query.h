/* SPDX-License-Identifier: MIT */
#pragma once

/* What the commands that analyse share: [FILE...] WINDOW WHO. Failures are logged. */

#include "analysis/report/report.h"
#include "client/input/source.h"

/* What --limit all gives. */
#define NO_LIMIT INT32_MAX

enum {
	OPTION_LIMIT = 0x400,
	OPTION_SOURCE,
	OPTION_WHO, /* plus the kind of criterion */
};

// clang-format off
#define WHO_OPTIONS \
	{"tid", required_argument, NULL, OPTION_WHO + BY_TID}, \
	{"pid", required_argument, NULL, OPTION_WHO + BY_PID}, \
	{"comm", required_argument, NULL, OPTION_WHO + BY_COMM}, \
	{"cgroup", required_argument, NULL, OPTION_WHO + BY_CGROUP}, \
	{"unit", required_argument, NULL, OPTION_WHO + BY_UNIT}, \
	{"pod", required_argument, NULL, OPTION_WHO + BY_POD}, \
	{"container", required_argument, NULL, OPTION_WHO + BY_CONTAINER}, \
	{"namespace", required_argument, NULL, OPTION_WHO + BY_NAMESPACE}
#define LIMIT_OPTION {"limit", required_argument, NULL, OPTION_LIMIT}
#define SOURCE_OPTION {"source", required_argument, NULL, OPTION_SOURCE}
// clang-format on

#define WHO_HELP \
	"      --tid N, --pid N      Only this thread, or this process\n" \
	"      --comm GLOB           Only threads of this name\n" \
	"      --cgroup GLOB         Only this cgroup and those below it, by path or as shown\n" \
	"      --unit NAME           Only this systemd unit\n" \
	"      --pod NAME            Only this Kubernetes pod: NAME or NAMESPACE/NAME\n" \
	"      --container NAME      Only this container, by name or by id\n" \
	"      --namespace NAME      Only the pods of this Kubernetes namespace\n"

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
	size_t limit;               /* 0 unless it was given */
	enum summary_use summaries; /* a command that can use any sets this before it opens */
	const char *source_option;
	struct source *source;
	struct summary *loaded; /* a list, with one for each host */
	const char *stray_word; /* a FILE that may be meant as a name, as in "why nginx" */
};

void query_done(struct query *query);

static inline void query_done_at_exit(struct query *query)
{
	query_done(query);
}

/* For any of the options above, or of WINDOW. */
int query_take_option(struct query *query, int code, const char *text);
enum summary_use query_summary_use(const struct query *query);
/* After the options. Returns an exit status. With again, the source can be read twice. */
int query_open(struct query *query, const struct invocation *invocation, bool again);

/* Fills in loaded, the first time. */
int query_load_summaries(struct query *query);
/* Reads the source into the analysis. A host that has only such a summary gets an empty stream. */
int query_analyse(const struct query *query, struct analysis *analysis);
/* Leaves out the events after that boot time, and so the stream's end. */
int query_analyse_until(const struct query *query, struct analysis *analysis, uint64_t time);
/* Reads the source into a new report, which the caller frees. It fails if no thread is selected. */
int query_report(struct query *query, const struct report_options *options, struct report **ret);
int log_no_match(const struct query *query);
/* The exit status for the result. */
int query_status(const struct query *query, int result);
