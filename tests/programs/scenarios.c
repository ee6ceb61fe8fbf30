/* SPDX-License-Identifier: MIT */

/* Those that write to the daemon. */

#include "tests/programs/scenarios.h"

#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

static void *consume(void *unused)
{
	tracer_name_thread("consumer");
	TRACE_DURATION("demo", "consume");
	TRACE_FLOW_END("demo", "job", 77);
	TRACE_ASYNC_END("demo", "request", 5);
	return NULL;
}

void write_every_kind(void)
{
	pthread_t thread;

	TRACE_INSTANT("demo", "first");
	{
		TRACE_DURATION("demo", "produce", "signed", -3, "unsigned", UINT64_MAX, "real", 2.5,
			       "text", "caf\xc3\xa9 \"\xff\n", "flag", (bool)true, "pointer",
			       (void *)0x10, "part", tracer_text_of("abcdef", 3));
		TRACE_FLOW_BEGIN("demo", "job", 77);
		TRACE_ASYNC_BEGIN("demo", "request", 5, "user", 9);
		TRACE_COUNTER("demo", "queue", "depth", 4, "load", 0.25);
	}
	TRACE_BEGIN("demo", "relay");
	TRACE_FLOW_STEP("demo", "job", 77);
	TRACE_ASYNC_INSTANT("demo", "request", 5);
	TRACE_END("demo", "status", 200);
	TRACE_INSTANT("unwanted", "hidden");
	must(pthread_create(&thread, NULL, consume, NULL) == 0 && pthread_join(thread, NULL) == 0);
	TRACE_INSTANT("demo", "last");
}

void kinds(long unused)
{
	uint64_t before = boot_time();

	must(tracer_connect() == 0);
	tracer_name_process("kinds");
	errno = EDOM;
	write_every_kind();
	must(errno == EDOM);
	printf("{\"pid\":%d,\"before\":%llu,\"after\":%llu}\n", getpid(),
	       (unsigned long long)before, (unsigned long long)boot_time());
	/* Nothing may depend on what runs at exit. */
	_exit(EXIT_SUCCESS);
}

void serve(long unused)
{
	must(tracer_connect() == 0);
	TRACE_INSTANT("sched", "migrate", "from", 0, "to", 1);
	for (long number = 0;; number++) {
		TRACE_DURATION("storage", "read", "number", number);
		TRACE_INSTANT("net.rx", "packet");
		TRACE_INSTANT("net.tx", "packet");
		usleep(5000);
	}
}

static void spin(long milliseconds)
{
	uint64_t end = clock_now(CLOCK_THREAD_CPUTIME_ID) + milliseconds * NS_PER_MS;

	while (clock_now(CLOCK_THREAD_CPUTIME_ID) < end)
		;
}

static void *hog(void *stop)
{
	while (!*(atomic_bool *)stop)
		;
	return NULL;
}

/* The kernel's own count. */
static uint64_t waited(void)
{
	FILE *file = fopen("/proc/thread-self/schedstat", "re");
	char line[128], *rest;

	must(file && fgets(line, sizeof(line), file));
	fclose(file);
	must(strtoull(line, &rest, 10) > 0);
	return strtoull(rest, NULL, 10);
}

void phases(long milliseconds)
{
	atomic_bool stop = false;
	pthread_t thread;
	cpu_set_t one;
	uint64_t wait;

	must(tracer_connect() == 0);
	CPU_ZERO(&one);
	CPU_SET(1, &one);
	must(sched_setaffinity(0, sizeof(one), &one) == 0);
	for (int i = 0; i < 3; i++) {
		TRACE_DURATION("work", "nap");
		usleep(milliseconds * 1000);
	}
	must(pthread_create(&thread, NULL, hog, &stop) == 0);
	wait = waited();
	TRACE_BEGIN("work", "crowded");
	spin(milliseconds);
	TRACE_END("work");
	wait = waited() - wait;
	stop = true;
	pthread_join(thread, NULL);
	printf("{\"pid\":%d,\"wait_ns\":%llu}\n", getpid(), (unsigned long long)wait);
}

/* After SIGUSR1. */
void flood(long count)
{
	sigset_t go;

	sigemptyset(&go);
	sigaddset(&go, SIGUSR1);
	sigprocmask(SIG_BLOCK, &go, NULL);
	must(tracer_connect() == 0);
	TRACE_INSTANT("flood", "ready");
	printf("{\"pid\":%d}\n", getpid());
	sigwaitinfo(&go, NULL);
	for (long i = 0; i < count / 2; i++) {
		TRACE_DURATION("flood", "drop", "number", i);
	}
}

static void *say_who(void *unused)
{
	TRACE_DURATION("family", "member", "tid", gettid(), "pid", getpid());
	return NULL;
}

/* Short-lived threads, then a child, and then it crashes within a span. */
void family(long n_threads)
{
	pthread_t thread;
	pid_t child;
	int status;

	must(tracer_connect() == 0);
	for (long i = 0; i < n_threads; i++)
		must(pthread_create(&thread, NULL, say_who, NULL) == 0 &&
		     pthread_join(thread, NULL) == 0);
	TRACE_DURATION("family", "doomed");
	child = fork();
	if (child == 0) {
		say_who(NULL);
		_exit(EXIT_SUCCESS);
	}
	must(waitpid(child, &status, 0) == child && status == 0);
	say_who(NULL);
	setrlimit(RLIMIT_CORE, &(struct rlimit){});
	abort();
}

// NOLINTNEXTLINE(misc-no-recursion): to be deeper than the daemon follows
static void descend(int depth)
{
	TRACE_DURATION("deep", "level");

	if (depth > 1)
		descend(depth - 1);
}

void overlap(long unused)
{
	must(tracer_connect() == 0);
	TRACE_END("a");
	TRACE_BEGIN("a", "outer");
	TRACE_BEGIN("b", "inner");
	TRACE_END("a");
	TRACE_END("b");
	descend(300);
}

static void trace_in_fork_handler(void)
{
	TRACE_INSTANT("unwanted", "in a handler");
}

/* What hosts do that a library might not expect. */
void awkward(long n_children)
{
	int status;

	must(pthread_atfork(NULL, NULL, trace_in_fork_handler) == 0);
	must(setrlimit(RLIMIT_FSIZE, &(struct rlimit){1 << 20, 1 << 20}) == 0 &&
	     tracer_connect() == 0);
	for (int i = 0; i < 100000; i++)
		TRACE_INSTANT("unwanted", "noise");
	TRACE_INSTANT("wanted", "after noise");
	tracer_disconnect();
	must(tracer_connect() == 0);
	TRACE_INSTANT("wanted", "connected again");
	for (long i = 0; i < n_children; i++) {
		if (fork() == 0) {
			TRACE_INSTANT("wanted", "child");
			_exit(EXIT_SUCCESS);
		}
		must(wait(&status) > 0 && status == 0);
	}
	pthread_exit(NULL);
}
