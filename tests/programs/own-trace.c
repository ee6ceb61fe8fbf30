/* SPDX-License-Identifier: MIT */

/* Those that make a trace of their own, in the current directory. */

#include <pthread.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/programs/scenarios.h"

#define N_WRITERS 4

static int write_to_file(void *file, const void *data, size_t size)
{
	return fwrite(data, 1, size, file) == size ? 0 : -EIO;
}

static int refuse(void *unused, const void *data, size_t size)
{
	return -ENOSPC;
}

static void inject_a_child(struct tracer_trace *trace)
{
	static char bytes[1 << 16];
	pid_t child = fork();
	FILE *file;
	size_t size;
	int status;

	if (child == 0) {
		TRACE_INSTANT("demo", "nowhere");
		must(tracer_trace_save(trace, TRACER_FORMAT_FXT, "child.fxt") == -ECHILD);
		must(tracer_trace_destroy(trace) == 0 && tracer_trace_new(NULL, 0, &trace) == 0);
		tracer_name_process("the child of a long name");
		TRACE_INSTANT("demo", "in child");
		_exit(tracer_trace_save(trace, TRACER_FORMAT_FXT, "child.fxt") != 0);
	}
	must(waitpid(child, &status, 0) == child && status == 0 &&
	     (file = fopen("child.fxt", "re")));
	size = fread(bytes, 1, sizeof(bytes), file);
	fclose(file);
	must(tracer_trace_inject(trace, bytes, size - 8) == -ENODATA);
	must(tracer_trace_inject(trace, (char[16]){}, 16) == -EBADMSG);
	must(tracer_trace_inject(trace, bytes + 8, size - 8) == 0);
}

static void stream_into(const char *path, enum tracer_format format)
{
	FILE *file = fopen(path, "we");
	struct tracer_trace *trace;

	must(file &&
	     tracer_trace_new_streaming("de*", 0, format, write_to_file, file, &trace) == 0);
	write_every_kind();
	must(tracer_trace_flush(trace) == 0 && ftell(file) > 500);
	must(tracer_trace_export(trace, format, write_to_file, file) == -EINVAL);
	inject_a_child(trace);
	must(tracer_trace_destroy(trace) == 0 && fclose(file) == 0);
}

static void *write_and_stay(void *barrier)
{
	TRACE_INSTANT("demo", "one");
	pthread_barrier_wait(barrier);
	return NULL;
}

/* More of them than the buffer has chunks. */
static void stream_from_many_threads(void)
{
	FILE *file = fopen("/dev/null", "we");
	struct tracer_trace *trace;
	pthread_t threads[N_WRITERS];
	pthread_barrier_t barrier;

	must(tracer_trace_new_streaming(NULL, 1, TRACER_FORMAT_FXT, write_to_file, file, &trace) ==
	     0);
	pthread_barrier_init(&barrier, NULL, N_WRITERS);
	for (int i = 0; i < N_WRITERS; i++)
		must(pthread_create(&threads[i], NULL, write_and_stay, &barrier) == 0);
	for (int i = 0; i < N_WRITERS; i++)
		pthread_join(threads[i], NULL);
	for (int i = 1; i <= 20000; i++) {
		TRACE_INSTANT("demo", "more");
		must(i % 1000 != 0 || tracer_trace_flush(trace) == 0);
	}
	must(tracer_trace_dropped(trace) == 0 && tracer_trace_destroy(trace) == 0 &&
	     fclose(file) == 0);
}

void own(long unused)
{
	struct tracer_trace *trace, *second;
	int evaluated = 0;

	TRACE_INSTANT("demo", "before", "count", ++evaluated);
	must(evaluated == 0 && !TRACE_ENABLED("demo"));
	must(tracer_trace_new("other, demo", 0, &trace) == 0 && TRACE_ENABLED("demo"));
	must(tracer_trace_new(NULL, 0, &second) == -EBUSY);
	write_every_kind();
	inject_a_child(trace);
	must(tracer_trace_save(trace, TRACER_FORMAT_FXT, "own.fxt") == 0);
	must(tracer_trace_save(trace, TRACER_FORMAT_JSON, "own.json") == 0);
	must(tracer_trace_export(trace, TRACER_FORMAT_JSON, refuse, NULL) == -ENOSPC);
	must(tracer_trace_save(trace, TRACER_FORMAT_FXT, "/dev/full") == -ENOSPC);
	must(tracer_trace_destroy(trace) == 0 && !TRACE_ENABLED("demo"));

	stream_into("streamed.fxt", TRACER_FORMAT_FXT);
	stream_into("streamed.json", TRACER_FORMAT_JSON);
	must(tracer_trace_new_streaming(NULL, 0, TRACER_FORMAT_FXT, refuse, NULL, &trace) == 0);
	must(tracer_trace_destroy(trace) == -ENOSPC);
	stream_from_many_threads();
}

void own_overflow(long count)
{
	static char long_text[10000];
	struct tracer_trace *trace;

	for (size_t i = 0; i + 3 < sizeof(long_text); i += 3)
		memcpy(long_text + i, (char[]){'\xe2', '\x82', '\xac'}, 3);
	must(tracer_trace_new(NULL, 1, &trace) == 0);
	TRACE_INSTANT("long", long_text, "a", long_text, "b", long_text, long_text, 7);
	for (long i = 0; i < count; i++)
		TRACE_INSTANT("flood", "drop");
	must(tracer_trace_save(trace, TRACER_FORMAT_JSON, "own.json") == 0);
	printf("{\"dropped\":%llu}\n", (unsigned long long)tracer_trace_dropped(trace));
	tracer_trace_destroy(trace);
}

static void *write_a_while(void *unused)
{
	tracer_name_thread("writer");
	for (int i = 0; i < 2000; i++) {
		TRACE_DURATION("stress", "outer", "i", i, "text", "some text");
		TRACE_COUNTER("stress.more", "counter", "id", tracer_new_id());
	}
	return NULL;
}

static void *keep_writing(void *stop)
{
	pthread_t thread;

	while (!*(atomic_bool *)stop)
		must(pthread_create(&thread, NULL, write_a_while, NULL) == 0 &&
		     pthread_join(thread, NULL) == 0);
	return NULL;
}

static int count_bytes(void *total, const void *data, size_t size)
{
	*(size_t *)total += size;
	return 0;
}

/* Everything at once, for ThreadSanitizer. */
void stress(long milliseconds)
{
	uint64_t end = boot_time() + milliseconds * NS_PER_MS;
	pthread_t writers[N_WRITERS];
	atomic_bool stop = false;
	size_t total = 0;

	for (int i = 0; i < N_WRITERS; i++)
		must(pthread_create(&writers[i], NULL, keep_writing, &stop) == 0);
	for (int round = 0; boot_time() < end || round < 8; round++) {
		struct tracer_trace *trace;

		must((round % 2 ? tracer_trace_new(NULL, 1 << 20, &trace)
				: tracer_trace_new_streaming("stress", 1 << 20, round / 2 % 2,
							     count_bytes, &total, &trace)) == 0);
		must(tracer_connect() == 0);
		usleep(20000);
		must((round % 2 ? tracer_trace_export(trace, round / 2 % 2, count_bytes, &total)
				: tracer_trace_flush(trace)) == 0);
		must(tracer_trace_destroy(trace) == 0);
		if (round % 3 == 2)
			tracer_disconnect();
	}
	stop = true;
	for (int i = 0; i < N_WRITERS; i++)
		pthread_join(writers[i], NULL);
	tracer_disconnect();
	printf("{\"bytes\":%zu}\n", total);
}
