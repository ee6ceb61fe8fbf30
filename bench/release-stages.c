/* SPDX-License-Identifier: MIT */

/*
 * What stages.c does, with release 0.1's code, against whose tree it is built. The events come from
 * the FXT files that stages has written, on standard input.
 *
 *   release-stages zstd DIR | metrics
 */

#include <err.h>
#include <string.h>
#include <sys/resource.h>

#include "analysis/report.h"
#include "base/clock.h"
#include "base/units.h"
#include "daemon/storage/store.h"
#include "events/batch.h"
#include "events/joiner.h"
#include "events/trace-file.h"

#define CHUNK_EVENTS 500000
#define JOB_EVENTS 1024

static struct event_batch chunk;
static struct store *store;
static struct report *report;
static uint64_t n_events, cost;

static void must(int result)
{
	if (result < 0)
		errx(EXIT_FAILURE, "%s", strerror(-result));
}

static void pass_chunk(void)
{
	uint64_t start = clock_now(CLOCK_THREAD_CPUTIME_ID);

	for (size_t i = 0; i < chunk.count; i += JOB_EVENTS)
		must((store ? store_write
			    : analysis_write)(store ?: (void *)report_analysis(report),
					      chunk.events + i, MIN(chunk.count - i, JOB_EVENTS)));
	cost += clock_now(CLOCK_THREAD_CPUTIME_ID) - start;
	event_batch_clear(&chunk);
}

static int gather(void *userdata, const struct event *events, size_t count)
{
	for (const struct event *event = events; event < events + count; event++) {
		if (event->type == EVENT_FILE_BEGIN && store)
			must(store_start(store, event->time));
		else if (event->type != EVENT_FILE_BEGIN && event->type != EVENT_FILE_END)
			must(event_batch_append(&chunk, event, 1));
		n_events += event_is_occurrence(event);
	}
	if (chunk.count >= CHUNK_EVENTS)
		pass_chunk();
	return 0;
}

int main(int argc, char *argv[])
{
	struct store_options options = {"",       {CATEGORY_SCHED}, COMPRESSION_ZSTD,
					16 * MIB, NS_PER_MINUTE,    {8 * GIB, 0, NS_PER_DAY}};
	struct trace_outcome outcome;
	struct joiner *joiner;
	struct rusage usage;

	if (argc == 3 && strcmp(argv[1], "zstd") == 0) {
		snprintf(options.directory, sizeof(options.directory), "%s", argv[2]);
		must(store_new(&options, &store));
	} else if (argc == 2 && strcmp(argv[1], "metrics") == 0) {
		must(report_new(&(struct report_options){.without_threads = true}, &report));
	} else {
		errx(EXIT_USAGE, "no such stage");
	}
	must(joiner_new(gather, NULL, &joiner));
	must(trace_file_read(STDIN_FILENO, joiner_write, joiner, &outcome) ?: outcome.error);
	pass_chunk();
	getrusage(RUSAGE_SELF, &usage);
	printf("{\"ns\":%.1f,\"peak_mib\":%ld}\n", (double)cost / (double)n_events,
	       usage.ru_maxrss / 1024);
	return EXIT_SUCCESS;
}
