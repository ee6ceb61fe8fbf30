/* SPDX-License-Identifier: MIT */

/* Workloads in which it is known who keeps whom waiting. */

#include <sched.h>

#include "base/clock.h"
#include "tests/workloads/workload.h"

struct contender {
	const char *name;
	long milliseconds;
	pid_t tid;
	char schedstat[128]; /* its run time, its wait and how many slices it had */
};

static void *contend(void *userdata)
{
	CLEANUP(fclose) FILE *file = fopen("/proc/thread-self/schedstat", "re");
	struct contender *contender = userdata;

	contender->tid = gettid();
	set_name(contender->name);
	spin_for(contender->milliseconds);
	nap(1000); /* the kernel brings the run time up to date at a switch */
	if (!file || !fgets(contender->schedstat, sizeof(contender->schedstat), file))
		err(EXIT_FAILURE, "schedstat");
	return NULL;
}

static void print_contender(const struct contender *contender)
{
	char *rest;
	long long run = strtoll(contender->schedstat, &rest, 10);

	printf("\"%s\":{\"tid\":%d,\"run_ns\":%lld,\"wait_ns\":%lld}", contender->name,
	       contender->tid, run, strtoll(rest, NULL, 10));
}

/* Two threads of one process, on one CPU. */
static void siblings(const long *arguments)
{
	struct contender one = {"victim", arguments[0]}, other = {"sibling", arguments[0]};
	pthread_t first, second;

	pin(0, arguments[1]);
	first = start_thread(contend, &one);
	second = start_thread(contend, &other);
	pthread_join(first, NULL);
	pthread_join(second, NULL);
	nap(50000); /* a joined thread is still exiting, and may be preempted by this one */
	printf("{\"pid\":%d,", getpid());
	print_contender(&one);
	putchar(',');
	print_contender(&other);
	puts("}");
}

static uint64_t crowd_end;

static void *yield_until_the_end(void *unused)
{
	while (boot_time() < crowd_end)
		sched_yield();
	return NULL;
}

/* All are runnable all the time. */
static void crowd(const long *arguments)
{
	CLEANUP(free) pthread_t *threads = calloc(arguments[0], sizeof(pthread_t));

	if (!threads)
		err(EXIT_FAILURE, "calloc");
	crowd_end = boot_time() + arguments[1] * NS_PER_MS;
	for (long i = 0; i < arguments[0]; i++)
		threads[i] = start_thread(yield_until_the_end, NULL);
	for (long i = 0; i < arguments[0]; i++)
		pthread_join(threads[i], NULL);
}

/* Wakes a thread, which then has to wait this long behind a real-time one, so many times. */
static void stall(const long *arguments)
{
	int wake[2];
	pid_t victim;
	char byte = 0;

	MUST(pipe(wake));
	victim = start_child("victim", arguments[2]);
	if (victim == 0)
		for (;;)
			MUST(read(wake[0], &byte, 1));
	pin(0, arguments[2]);
	set_name("blocker");
	MUST(sched_setscheduler(0, SCHED_FIFO, &(struct sched_param){.sched_priority = 1}));
	for (long i = 0; i < arguments[1]; i++) {
		nap(100000);
		MUST(write(wake[1], &byte, 1));
		spin_for(arguments[0]);
	}
	nap(100000);
	end_child(victim);
	printf("{\"victim\":%d,\"blocker\":%d}\n", victim, getpid());
}

const struct workload contention_workloads[] = {
	{"siblings", "MILLISECONDS CPU", 2, siblings},
	{"crowd", "THREADS MILLISECONDS", 2, crowd},
	{"stall", "MILLISECONDS TIMES CPU", 3, stall},
	{},
};
