/* SPDX-License-Identifier: MIT */

/*
 * Runs one of the daemon's threads on the host of large-host.h, and prints its cost as JSON.
 *
 *   stages [-s SECONDS] [-c CGROUPS] [-w WAITERS] [-r EVENTS_PER_SECOND] STAGE [DIR]
 *
 *   capture               the event loop's: merging, tracking, and a copy for each of two consumers
 *   zstd, packed          the store's, into DIR
 */

#include <err.h>
#include <inttypes.h>
#include <string.h>
#include <sys/resource.h>

#include "bench/large-host.h"
#include "daemon/storage/store.h"
#include "model/batch.h"

/* The stage gets this much at a time, so that making the events does not disturb its caches. */
#define CHUNK_NS (250 * NS_PER_MS)
#define JOB_EVENTS 1024
#define N_CONSUMERS 2

struct stage {
	event_sink_fn write;
	int (*start)(void *context, uint64_t time);
	int (*tick)(void *context, uint64_t time);
	int (*stop)(void *context, uint64_t time);
	void *context;
};

struct cost {
	uint64_t thread, process;
};

static struct event_batch chunk;
static struct event_counts counts;

static struct cost cost_so_far(void)
{
	return (struct cost){clock_now(CLOCK_THREAD_CPUTIME_ID),
			     clock_now(CLOCK_PROCESS_CPUTIME_ID)};
}

static void add_cost_since(struct cost *sum, struct cost start)
{
	struct cost now = cost_so_far();

	sum->thread += now.thread - start.thread;
	sum->process += now.process - start.process;
}

/* What the feed does with each batch. */
static int copy_for_consumers(void *userdata, const struct event *events, size_t count)
{
	event_counts_add(&counts, events, count);
	for (int i = 0; i < N_CONSUMERS; i++) {
		if (chunk.count * sizeof(*events) > 4 * MIB)
			event_batch_clear(&chunk);
		must(event_batch_append(&chunk, events, count), "copy");
	}
	return 0;
}

static void pass_chunk(const struct stage *stage)
{
	for (size_t i = 0; i < chunk.count; i += JOB_EVENTS)
		must(stage->write(stage->context, chunk.events + i,
				  MIN(chunk.count - i, JOB_EVENTS)),
		     "write");
}

static struct cost run_stage(const struct stage *stage, uint64_t length)
{
	struct cost sum = {}, start;

	pass_chunk(stage);
	must(stage->start(stage->context, large_host_time()), "start");
	for (uint64_t done = CHUNK_NS; done <= length; done += CHUNK_NS) {
		event_batch_clear(&chunk);
		large_host_run(CHUNK_NS);
		event_counts_add(&counts, chunk.events, chunk.count);
		start = cost_so_far();
		pass_chunk(stage);
		if (done % NS_PER_SEC == 0)
			must(stage->tick(stage->context, large_host_time()), "tick");
		add_cost_since(&sum, start);
	}
	start = cost_so_far();
	must(stage->stop(stage->context, large_host_time()), "stop");
	add_cost_since(&sum, start);
	return sum;
}

static struct stage store_stage(const char *directory, enum stored_format format)
{
	struct store_options options = {
		.categories = {CATEGORY_SCHED | CATEGORY_SLEEP_KINDS | CATEGORY_THROTTLING},
		.format = format,
		.rotate_size = 16 * MIB,
		.rotate_every = NS_PER_MINUTE,
		.limits = {8 * GIB, 0, NS_PER_DAY},
	};
	struct store *store = NULL;

	snprintf(options.directory, sizeof(options.directory), "%s", directory);
	must(store_new(&options, &store), "store");
	return (struct stage){store_write, store_start, store_tick, store_stop, store};
}

static void print_cost(struct cost cost)
{
	uint64_t events = event_counts_recorded(&counts);
	struct rusage usage;

	getrusage(RUSAGE_SELF, &usage);
	printf("{\"events\":%" PRIu64 ",\"ns\":%.1f,\"all_threads_ns\":%.1f,\"peak_mib\":%ld}\n",
	       events, (double)cost.thread / (double)events, (double)cost.process / (double)events,
	       usage.ru_maxrss / 1024);
}

int main(int argc, char *argv[])
{
	struct large_host_options options = {500, 2000000};
	uint64_t length = 3 * NS_PER_SEC;
	const char *name, *directory;
	struct stage stage;

	for (int option; (option = getopt(argc, argv, "s:c:w:r:")) > 0;) {
		int64_t number;

		if (option == '?' || parse_integer(optarg, &number) < 0 || number < (option != 'w'))
			errx(EXIT_USAGE, "each option takes a number");
		length = option == 's' ? number * NS_PER_SEC : length;
		options.cgroups = option == 'c' ? number : options.cgroups;
		options.waiters = option == 'w' ? number : options.waiters;
		options.events_per_second = option == 'r' ? number : options.events_per_second;
	}
	name = optind < argc ? argv[optind] : "";
	directory = optind + 1 < argc ? argv[optind + 1] : "files";

	if (strcmp(name, "capture") == 0) {
		uint64_t ns;

		large_host_begin(&options, wall_time(), copy_for_consumers, NULL);
		ns = large_host_run(length);
		print_cost((struct cost){ns, ns});
		return EXIT_SUCCESS;
	}
	if (strcmp(name, "zstd") == 0 || strcmp(name, "packed") == 0)
		stage = store_stage(directory, *name == 'z' ? STORED_FXT_ZSTD : STORED_PACKED);
	else
		errx(EXIT_USAGE, "no such stage");
	large_host_begin(&options, wall_time() - length, event_batch_append, &chunk);
	print_cost(run_stage(&stage, length));
	return EXIT_SUCCESS;
}
