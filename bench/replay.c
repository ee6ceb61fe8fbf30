/* SPDX-License-Identifier: MIT */

/*
 * Replays a made-up schedule of 256 CPUs from rings in memory through the daemon's own code.
 *
 *   replay encode      merge and encode on one core: events per second
 *   replay store DIR   the whole path to compressed files, overloaded: events stored per second
 *   replay fill DIR    1 GiB of such files at 100,000 events a second, as if from the last hour
 */

#include <err.h>
#include <inttypes.h>
#include <string.h>

#include "base/clock.h"
#include "base/units.h"
#include "codec/codec.h"
#include "daemon/capture/drain.h"
#include "daemon/feed/consumer.h"
#include "daemon/storage/store.h"
#include "model/header.h"

#define N_CPUS 256
#define THREADS_PER_CPU 16
#define FIRST_TID 1000
#define SLOTS (2 * MIB / sizeof(struct ring_record))
/* Every ring is filled beforehand, so the records come from memory and not from a cache. */
#define LAP_NS (500 * NS_PER_MS)
#define DRAIN_NS (5 * NS_PER_MS)
#define LAPS 5
#define FILL_EVENTS_PER_SECOND 100000

struct cpu {
	struct cpu_control control;
	struct ring_record *records;
	uint64_t time;
	uint32_t current, waiting; /* tids, or 0 */
};

static struct cpu cpus[N_CPUS];
static struct drain drain;
static struct consumer consumer;
static uint32_t mean_step_ns = 12000;

static void must(int result, const char *what)
{
	if (result < 0)
		errx(EXIT_FAILURE, "%s: %s", what, strerror(-result));
}

static uint32_t random_below(uint32_t limit)
{
	static uint64_t state = 1;

	state = state * 6364136223846793005U + 1442695040888963407U;
	return (state >> 32) * limit >> 32;
}

static void put(struct cpu *cpu, enum record_kind kind, uint64_t body)
{
	cpu->time += 1 + random_below(2 * mean_step_ns);
	cpu->records[cpu->control.head++ % SLOTS] = (struct ring_record){
		cpu->time << STAMP_TIME_SHIFT | record_tag(kind, pack_priority(120)), body};
}

/* Wakeups by threads anywhere and by interrupts, sleeps, preemptions and idle time, at random. */
static void step(struct cpu *cpu, uint32_t number)
{
	uint32_t tid = FIRST_TID + number * THREADS_PER_CPU + random_below(THREADS_PER_CPU);
	bool preempts = cpu->current && cpu->waiting && random_below(4) == 0;
	uint32_t waker = random_below(4) ? FIRST_TID + random_below(N_CPUS * THREADS_PER_CPU) : 0;

	if (!cpu->waiting && tid != cpu->current && (!cpu->current || random_below(3) > 0)) {
		put(cpu, RECORD_WAKEUP,
		    record_body(waker ? RECORD_WAKER_THREAD : RECORD_WAKER_HARDIRQ, tid, waker,
				number));
		cpu->waiting = tid;
		return;
	}
	put(cpu, RECORD_SWITCH,
	    record_body(preempts || !cpu->current ? RECORD_STATE_RUNNABLE : RECORD_STATE_SLEEPING,
			cpu->current, cpu->waiting, pack_priority(120)));
	tid = cpu->waiting;
	cpu->waiting = preempts ? cpu->current : 0;
	cpu->current = tid;
}

static void set_up(event_sink_fn sink, void *userdata)
{
	must(tracker_new(sink, userdata, &drain.tracker), "tracker");
	repair_advance(tracker_output(drain.tracker), boot_time());
	for (uint16_t i = 0; i < N_CPUS; i++) {
		cpus[i].records = calloc(SLOTS, sizeof(struct ring_record));
		cpus[i].time = tracker_output(drain.tracker)->time;
		if (!cpus[i].records)
			err(EXIT_FAILURE, "rings");
		must(merge_add_ring(&drain.merge, i, cpus[i].records, SLOTS, &cpus[i].control),
		     "ring");
	}
	for (uint32_t tid = FIRST_TID; tid < FIRST_TID + N_CPUS * THREADS_PER_CPU; tid++) {
		struct thread_note thread = {
			.note = {.kind = NOTE_THREAD, .size = THREAD_NOTE_FIXED_SIZE},
			.tid = tid,
			.pid = tid,
			.name = "worker",
			.process_name = "worker",
		};

		tracker_take_note(drain.tracker, &thread.note);
	}
}

/* Returns the time that draining took; filling the rings does not count. */
static uint64_t run_lap(clockid_t clock, uint64_t *ret_records)
{
	uint64_t from = tracker_output(drain.tracker)->time, start;

	for (uint32_t i = 0; i < N_CPUS; i++)
		while (cpus[i].time < from + LAP_NS)
			step(&cpus[i], i);

	start = clock_now(clock);
	for (uint64_t time = from + DRAIN_NS; time <= from + LAP_NS; time += DRAIN_NS) {
		*ret_records += drain_until(&drain, time, false);
		must(tracker_flush(drain.tracker), "drain");
	}
	return clock_now(clock) - start;
}

static int count_bytes(void *userdata, const void *data, size_t size)
{
	*(uint64_t *)userdata += size;
	return 0;
}

static void measure_encoding(void)
{
	CLEANUP(json_object_put)
	json_object *header = header_new(NULL, CATEGORY_SCHED, wall_time());
	CLEANUP(file_writer_free) struct file_writer *writer = NULL;
	uint64_t bytes = 0, records = 0, elapsed = 0;

	must(file_writer_new(fxt_codec.format, &(struct file_target){count_bytes, &bytes}, &writer),
	     "writer");
	must(file_writer_open(writer, 0, header), "writer");
	set_up(file_writer_write, writer);
	for (int lap = 0; lap < LAPS; lap++)
		elapsed += run_lap(CLOCK_MONOTONIC, &records);
	must(file_writer_close(writer, tracker_output(drain.tracker)->time, true), "writer");
	if (bytes < 32 * records)
		errx(EXIT_FAILURE, "records were not encoded");
	printf("%" PRIu64 "\n", records * NS_PER_SEC / elapsed);
}

static int offer(void *userdata, const struct event *events, size_t count)
{
	return consumer_offer(&consumer, events, count, &tracker_output(drain.tracker)->state,
			      tracker_output(drain.tracker)->time);
}

static struct store *default_store(const char *directory, uint64_t max_disk)
{
	struct store_options options = {"",       {CATEGORY_SCHED}, STORED_FXT_ZSTD,
					16 * MIB, NS_PER_MINUTE,    {max_disk, 0, NS_PER_DAY}};
	struct store *store = NULL;

	snprintf(options.directory, sizeof(options.directory), "%s", directory);
	must(store_new(&options, &store), "store");
	return store;
}

static void fill(const char *directory)
{
	struct store *store = default_store(directory, 2 * GIB);
	uint64_t records = 0;

	mean_step_ns = N_CPUS * NS_PER_SEC / FILL_EVENTS_PER_SECOND;
	set_up(store_write, store);
	repair_add(tracker_output(drain.tracker),
		   (struct event){.kind = EVENT_CLOCK, .wall_time = wall_time() - NS_PER_HOUR});
	must(tracker_flush(drain.tracker), "drain");
	must(store_start(store, tracker_output(drain.tracker)->time), "store");
	while (store_status(store).usage.bytes < GIB)
		run_lap(CLOCK_MONOTONIC, &records);
	must(store_stop(store, tracker_output(drain.tracker)->time), "store");
	store_free(store);
}

static void measure_storing(const char *directory)
{
	struct store *store = default_store(directory, 256 * MIB);
	uint64_t records = 0, elapsed = 0;
	sd_event *loop = NULL;

	must(sd_event_new(&loop), "loop");
	consumer.max_backlog = 64 * MIB;
	must(worker_new(loop, "store", store_write, store, &consumer.worker), "worker");
	set_up(offer, NULL);
	must(worker_call(consumer.worker, store_start, tracker_output(drain.tracker)->time, NULL,
			 NULL),
	     "store");

	for (int lap = 0; lap < LAPS; lap++) {
		uint64_t start;
		elapsed += run_lap(CLOCK_MONOTONIC, &records);
		for (start = boot_time(); worker_backlog(consumer.worker) > MIB;)
			usleep(1000);
		elapsed += boot_time() - start;
	}
	worker_free(consumer.worker);
	must(store_stop(store, tracker_output(drain.tracker)->time), "store");
	store_free(store);
	sd_event_unref(loop);
	if (consumer.total_skipped == 0)
		errx(EXIT_FAILURE, "the store kept up, so its limit is higher than this can show");
	printf("%" PRIu64 "\n", (records - consumer.total_skipped) * NS_PER_SEC / elapsed);
}

int main(int argc, char *argv[])
{
	if (argc == 2 && strcmp(argv[1], "encode") == 0)
		measure_encoding();
	else if (argc == 3 && strcmp(argv[1], "store") == 0)
		measure_storing(argv[2]);
	else if (argc == 3 && strcmp(argv[1], "fill") == 0)
		fill(argv[2]);
	else
		errx(EXIT_USAGE, "usage: replay encode | replay store DIR | replay fill DIR");
	return EXIT_SUCCESS;
}
