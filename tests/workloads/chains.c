/* SPDX-License-Identifier: MIT */

/*
 * A program whose time in each call chain is known. The tests build it in several ways, so it
 * stands alone.
 *
 *   chains divide ROUNDS   runs and sleeps in two chains each, 70 to 30, and prints the true shares
 *   chains gated ROUNDS    does that after a line of input, and exits at the end of the input
 *   chains crowd SECONDS   has many threads take short sleeps, and meanwhile does as below
 *   chains lock MS         has one thread hold a mutex for so long, while another needs it
 *   chains deep DEPTH      runs at the bottom of a recursion whose frames take 1K each
 */

#include <pthread.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <time.h>
#include <unistd.h>

/* Each keeps its own frame and its own name. */
#define KEPT __attribute__((noinline, used))
#define RETURN_HERE() __asm__ volatile("" : : "i"(__LINE__) : "memory")

static volatile unsigned long sink;
static pthread_mutex_t cache_lock = PTHREAD_MUTEX_INITIALIZER;
static _Atomic bool is_done;
static _Atomic unsigned long n_dozes;

static double seconds_on(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static inline __attribute__((always_inline)) void spin(double milliseconds)
{
	double end = seconds_on(CLOCK_THREAD_CPUTIME_ID) + milliseconds / 1000;

	while (seconds_on(CLOCK_THREAD_CPUTIME_ID) < end)
		for (int i = 0; i < 100000; i++)
			sink += i;
}

#define CALLS(name, statement) \
	static KEPT void name(void) \
	{ \
		statement; \
		RETURN_HERE(); \
	}

CALLS(parse_token, spin(70))
CALLS(parse_line, parse_token())
CALLS(parse, parse_line())
CALLS(render_cell, spin(30))
CALLS(render, render_cell())
CALLS(await_reply, usleep(35000))
CALLS(fetch, await_reply())
CALLS(back_off, usleep(15000))
CALLS(retry, back_off())

static KEPT void divide(long rounds)
{
	void (*const steps[])(void) = {parse, fetch, render, retry};
	double spent[4] = {};

	for (long i = 0; i < 4 * rounds; i++) {
		clockid_t clock = i % 2 ? CLOCK_MONOTONIC : CLOCK_THREAD_CPUTIME_ID;
		double start = seconds_on(clock);

		steps[i % 4]();
		spent[i % 4] += seconds_on(clock) - start;
	}
	printf("{\"pid\": %d, \"parse\": %f, \"fetch\": %f, \"run_us\": %.0f, \"sleep_us\": "
	       "%.0f}\n",
	       getpid(), spent[0] / (spent[0] + spent[2]), spent[1] / (spent[1] + spent[3]),
	       (spent[0] + spent[2]) * 1e6, (spent[1] + spent[3]) * 1e6);
}

CALLS(cache_get, (pthread_mutex_lock(&cache_lock), pthread_mutex_unlock(&cache_lock)))

static KEPT void *serve(void *unused)
{
	prctl(PR_SET_NAME, "worker-3");
	while (!is_done) {
		cache_get();
		usleep(2000);
	}
	return NULL;
}

static KEPT void rebuild_index(long milliseconds)
{
	spin((double)milliseconds);
	RETURN_HERE();
}

static KEPT void flush_cache(long milliseconds)
{
	pthread_mutex_lock(&cache_lock);
	rebuild_index(milliseconds);
	pthread_mutex_unlock(&cache_lock);
	RETURN_HERE();
}

static KEPT void hold_lock(long milliseconds)
{
	pthread_t worker;

	prctl(PR_SET_NAME, "flusher");
	pthread_create(&worker, NULL, serve, NULL);
	usleep(300000);
	flush_cache(milliseconds);
	usleep(100000);
	is_done = true;
	pthread_join(worker, NULL);
}

static KEPT void *doze(void *unused)
{
	for (; !is_done; n_dozes++)
		usleep(12000);
	return NULL;
}

static KEPT void crowd(long seconds)
{
	pthread_t threads[32];

	for (size_t i = 0; i < sizeof(threads) / sizeof(*threads); i++)
		pthread_create(&threads[i], NULL, doze, NULL);
	sleep(seconds);
	hold_lock(200);
	printf("{\"pid\": %d, \"sleeps\": %lu}\n", getpid(), n_dozes);
}

// NOLINTNEXTLINE(misc-no-recursion): that is its purpose
static KEPT void descend(long depth)
{
	volatile char room[1024];

	room[0] = 0;
	if (depth > 1)
		descend(depth - 1);
	else
		spin(300);
	sink += room[0];
}

int main(int argc, char *argv[])
{
	long number = argc == 3 ? strtol(argv[2], NULL, 10) : 0;

	if (number <= 0)
		return 2;
	if (strcmp(argv[1], "divide") == 0)
		divide(number);
	else if (strcmp(argv[1], "gated") == 0 && getchar() != EOF)
		divide(number), (void)getchar();
	else if (strcmp(argv[1], "crowd") == 0)
		crowd(number);
	else if (strcmp(argv[1], "lock") == 0)
		hold_lock(number);
	else
		descend(number);
	return 0;
}
