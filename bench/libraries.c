/* SPDX-License-Identifier: MIT */

/*
 * bench/libraries fxt|off|on|own
 *
 * Prints, as JSON, how fast libfxt is, or what a span costs: while nothing records it, while the
 * daemon does, and in a trace of the program's own.
 */

#include <unistd.h>

#include "base/clock.h"
#include "base/macros.h"
#include "fxt/fxt.h"
#include "tracer/tracer.h"

#define ROUNDS 101
#define FXT_EVENTS 200000
#define SPANS 1000
#define IDLE_SPANS 1000000
#define REST_US 20000 /* for the daemon to catch up in */

static const char *volatile path = "/var/lib/data/0042.log";

static int compare(const void *a, const void *b)
{
	return (*(const double *)a > *(const double *)b) -
	       (*(const double *)a < *(const double *)b);
}

static double median(double values[static ROUNDS])
{
	qsort(values, ROUNDS, sizeof(*values), compare);
	return values[ROUNDS / 2];
}

static double ns_each(void (*run)(unsigned count), unsigned count)
{
	uint64_t start = boot_time();

	run(count);
	return (double)(boot_time() - start) / count;
}

static void must(bool condition)
{
	if (!condition)
		abort();
}

static char output[FXT_EVENTS * 32];
static size_t output_size;

static int keep(void *userdata, const void *data, size_t size)
{
	memcpy(output + output_size, data, size);
	output_size += size;
	return 0;
}

/* Spans of 16 names on 8 threads, each looked up by its text. */
static void write_events(unsigned count)
{
	static const char *const texts[] = {
		"read",           "write",         "open",     "close",
		"fsync",          "lookup",        "compress", "checksum",
		"parse_request",  "send_response", "lock",     "commit",
		"flush_memtable", "decode",        "encode",   "handle_connection"};
	struct fxt_event event = {FXT_EVENT_COMPLETE, .process = 100,
				  .category = fxt_text("storage")};
	struct fxt_string names[ELEMENTS(texts)];
	struct fxt_writer *writer;
	int failed = 0;

	for (size_t i = 0; i < ELEMENTS(texts); i++)
		names[i] = fxt_text(texts[i]);
	output_size = 0;
	must(fxt_writer_new("bench", keep, NULL, &writer) == 0);
	for (unsigned i = 0; i < count; i++) {
		event.time = event.trailer = i;
		event.thread = 100 + i / 3 % 8;
		event.name = names[i % ELEMENTS(names)];
		failed |= fxt_write_event(writer, &event, NULL, 0);
	}
	must(!failed && fxt_writer_close(writer) == 0);
}

static void read_events(unsigned count)
{
	const struct fxt_record *record;
	struct fxt_reader *reader;

	must(fxt_reader_new_memory(output, output_size, &reader) == 0);
	while (fxt_reader_next(reader, &record) > 0)
		count -= record->type == FXT_RECORD_EVENT && record->event.name.size > 0;
	must(count == 0);
	fxt_reader_free(reader);
}

/* The peer: the same three words an event, with no encoding at all. */
static void write_through_stdio(unsigned count)
{
	FILE *file = fopen("/dev/null", "we");

	must(file);
	for (uint64_t i = 0; i < count; i++)
		fwrite((uint64_t[]){i, i, i}, sizeof(i), 3, file);
	fclose(file);
}

static void measure_fxt(void)
{
	double written[ROUNDS], read[ROUNDS], peer[ROUNDS];

	for (int i = 0; i < ROUNDS; i++) {
		written[i] = ns_each(write_events, FXT_EVENTS);
		read[i] = ns_each(read_events, FXT_EVENTS);
		peer[i] = ns_each(write_through_stdio, FXT_EVENTS);
	}
	printf("{\"write\":%.1f,\"read\":%.1f,\"fwrite\":%.1f}\n", 1e3 / median(written),
	       1e3 / median(read), 1e3 / median(peer));
}

static void read_clock_twice(unsigned count)
{
	struct timespec now;

	while (count-- > 0) {
		clock_gettime(CLOCK_BOOTTIME, &now);
		clock_gettime(CLOCK_BOOTTIME, &now);
	}
}

static void plain_spans(unsigned count)
{
	while (count-- > 0) {
		TRACE_DURATION("bench", "read");
	}
}

static void full_spans(unsigned count)
{
	while (count-- > 0) {
		TRACE_DURATION("bench", "read", "len", count, "path", path);
	}
}

static void measure_spans(bool recorded)
{
	double clock[ROUNDS], plain[ROUNDS], full[ROUNDS];
	unsigned count = recorded ? SPANS : IDLE_SPANS;

	for (int i = 0; i < ROUNDS; i++) {
		usleep(recorded ? REST_US : 0);
		must(i == 0 || TRACE_ENABLED("bench") == recorded);
		/* The first also wakes the CPU up. */
		ns_each(read_clock_twice, SPANS);
		clock[i] = ns_each(read_clock_twice, SPANS);
		plain[i] = ns_each(plain_spans, count) - (recorded ? clock[i] : 0);
		full[i] = ns_each(full_spans, count) - (recorded ? clock[i] : 0);
	}
	printf("{\"clock\":%.1f,\"plain\":%.2f,\"full\":%.2f,\"events\":%d}\n", median(clock),
	       median(plain), median(full), 4 * ROUNDS * SPANS);
}

int main(int argc, char *argv[])
{
	const char *what = argc == 2 ? argv[1] : "";
	struct tracer_trace *trace = NULL;

	if (strcmp(what, "fxt") == 0) {
		measure_fxt();
		return EXIT_SUCCESS;
	}
	must((strcmp(what, "own") == 0 ? tracer_trace_new(NULL, 0, &trace) : tracer_connect()) ==
	     0);
	measure_spans(strcmp(what, "off") != 0);
	must(!trace || tracer_trace_dropped(trace) == 0);
	return tracer_trace_destroy(trace);
}
