/* SPDX-License-Identifier: MIT */

/*
 * Runs one of the daemon's threads on the host of large-host.h, and prints its cost as JSON.
 *
 *   stages [-s SECONDS] [-c CGROUPS] [-w WAITERS] [-r EVENTS_PER_SECOND] STAGE [DIR]
 *
 *   capture               the event loop's: merging, tracking, and a copy for each of two consumers
 *   zstd, packed          the store's, into DIR
 *   analysis[,USER...]    the analyser's, for any of triggers, metrics and summaries (into DIR)
 *   none                  nothing, which shows the memory that the made-up host itself takes
 *   days                  no cost, but DIR gets the summaries of so many days as there are SECONDS:
 *                         one minute's, stored again for each, and merged as the daemon would
 */

#include <err.h>
#include <inttypes.h>
#include <string.h>
#include <sys/resource.h>

#include "bench/large-host.h"
#include "daemon/incidents/watcher.h"
#include "daemon/metrics/publisher.h"
#include "daemon/storage/store.h"
#include "daemon/summaries/keeper.h"
#include "daemon/summaries/summarizer.h"
#include "model/batch.h"

/* The stage gets this much at a time, so that making the events does not disturb its caches. */
#define CHUNK_NS (250 * NS_PER_MS)
#define JOB_EVENTS 1024
#define N_CONSUMERS 2
#define METRICS_EVERY (15 * NS_PER_SEC)
#define CATEGORIES (CATEGORY_SCHED | CATEGORY_SLEEP_KINDS | CATEGORY_THROTTLING)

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
static struct analyser analyser;
static struct publisher publisher = {.request.max_cgroups = 50};
static struct keeper keeper;
static struct summary *longest;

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
		.categories = {CATEGORIES},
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

static int attach_triggers(void *userdata, struct analysis *analysis)
{
	static const struct triggers triggers = {
		1, {{"never", .wait_over = NS_PER_HOUR, .stall_over = NS_PER_HOUR}}};

	return watcher_attach(userdata, &triggers, "", analysis);
}

static int offer_stall(void *userdata, const struct actor *actor, const struct stall *stall)
{
	return watcher_take_stall(userdata, stall);
}

static void keep_summary(void *userdata, struct summary *summary)
{
	if (userdata)
		must(keeper_store(&keeper, summary), "summary");
	if (longest && longest->overview.duration >= summary->overview.duration) {
		summary_free(summary);
		return;
	}
	summary_free(longest);
	longest = summary;
}

static int write_nothing(void *userdata, const struct event *events, size_t count)
{
	return 0;
}

static int do_nothing(void *context, uint64_t time)
{
	return 0;
}

static int tick_analyser(void *context, uint64_t time)
{
	if (publisher.analyser && time % METRICS_EVERY == 0)
		must(analyser_give_figures(context, time), "metrics");
	return analyser_tick(context, time);
}

static int stop_analyser(void *context, uint64_t time)
{
	analyser_give_figures(context, time);
	for (struct live_user *user = LIST_FIRST(&analyser.users); user;
	     user = LIST_NEXT(user, link))
		if (user->on_time)
			user->on_time(user->userdata, time, true);
	return 0;
}

static struct stage analysis_stage(const char *users, const char *directory, bool stores)
{
	static struct live_user triggers = {attach_triggers, .on_stall = offer_stall,
					    .wants_checkpoints = true};
	static struct live_user metrics = {publisher_attach, &publisher,
					   .on_figures = publisher_take_figures};
	static struct summarizer summarizer = {&analyser, NS_PER_MINUTE, CATEGORIES, keep_summary};
	struct watcher *watcher = NULL;

	if (strstr(users, "triggers")) {
		must(watcher_new(&watcher), "triggers");
		triggers.userdata = watcher;
		LIST_INSERT_HEAD(&analyser.users, &triggers, link);
	}
	if (strstr(users, "metrics")) {
		publisher.analyser = &analyser;
		LIST_INSERT_HEAD(&analyser.users, &metrics, link);
	}
	if (strstr(users, "summaries")) {
		must(keeper_open(&keeper, directory,
				 &(struct disk_limits){GIB, 0, 30 * NS_PER_DAY}),
		     directory);
		summarizer.userdata = stores ? &keeper : NULL;
		summarizer_init(&summarizer);
		LIST_INSERT_HEAD(&analyser.users, &summarizer.user, link);
	}
	must(analyser_start(&analyser), "analysis");
	return (struct stage){analyser_write, do_nothing, tick_analyser, stop_analyser, &analyser};
}

static void move_summary(struct summary *summary, uint64_t start)
{
	uint64_t by = start - summary->extent.start;

	summary->extent = (struct summary_extent){start, summary->extent.end + by};
	for (struct stall *at = summary->stalls; at < summary->stalls + summary->n_stalls; at++) {
		at->start += by;
		at->wall_start += by;
	}
	for (struct wait_record *at = summary->waits; at < summary->waits + summary->n_waits;
	     at++) {
		at->start += by;
		at->wall_start += by;
	}
}

/* Returns the sum of so many copies of it, one after the other. */
static struct summary *repeat(struct summary *summary, unsigned count)
{
	struct summary *sum = summary_new();

	for (unsigned i = 0; i < count && sum; i++) {
		CLEANUP(bytes_done) struct bytes data = {};
		struct encoded_summary encoded;

		move_summary(summary, summary->extent.end);
		must(summary_encode(summary, &data), "encode");
		must(summary_next(&(struct cursor){data.data, data.data + data.size}, &encoded),
		     "decode");
		must(summary_add_encoded(sum, encoded, NULL), "merge");
	}
	must(sum ? summary_trim(sum, &stored_limits) : -ENOMEM, "merge");
	return sum;
}

/* What would have been merged by now is stored so at once, which saves hours. */
static void store_days(uint64_t days)
{
	struct summary *ten_minutes = repeat(longest, 10), *hour = repeat(ten_minutes, 6);
	uint64_t now = wall_time() / NS_PER_MINUTE * NS_PER_MINUTE;
	uint64_t at = (now - days * NS_PER_DAY) / NS_PER_HOUR * NS_PER_HOUR;

	while (at < now) {
		uint64_t age = now - at / NS_PER_HOUR * NS_PER_HOUR;
		struct summary *summary = age > 8 * NS_PER_DAY ? hour
					  : age > NS_PER_DAY   ? ten_minutes
							       : longest;

		move_summary(summary, at);
		at = summary->extent.end;
		must(keeper_store(&keeper, summary), "store");
		if (keeper_is_crowded(&keeper))
			must(keeper_coarsen(&keeper, at), "coarsen");
	}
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
	bool is_days;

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
	is_days = strcmp(name, "days") == 0;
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
	else if (strcmp(name, "none") == 0)
		stage = (struct stage){write_nothing, do_nothing, do_nothing, do_nothing};
	else if (strncmp(name, "analysis", strlen("analysis")) == 0 || is_days)
		stage = analysis_stage(is_days ? "summaries" : name, directory, !is_days);
	else
		errx(EXIT_USAGE, "no such stage");
	/* On a minute's edge, so that the first summary is a whole one. */
	large_host_begin(&options, (wall_time() - length) / NS_PER_MINUTE * NS_PER_MINUTE,
			 event_batch_append, &chunk);
	print_cost(run_stage(&stage, is_days ? NS_PER_MINUTE : length));
	if (is_days)
		store_days(length / NS_PER_SEC);
	return EXIT_SUCCESS;
}
