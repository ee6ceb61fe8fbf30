/* SPDX-License-Identifier: MIT */

/* Workloads about threads being born, renamed and replaced. */

#include <errno.h>
#include <linux/sched.h>
#include <signal.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "base/clock.h"
#include "tests/workloads/workload.h"

static void *take_name(void *name)
{
	set_name(name);
	return NULL;
}

static void short_lived(const long *arguments)
{
	set_name("spawner");
	for (long i = 0; i < arguments[0]; i++) {
		char name[32];

		snprintf(name, sizeof(name), "brief-%ld", i);
		pthread_join(start_thread(take_name, name), NULL);
	}
	nap(20000); /* a thread is joined a moment before its last switch */
	printf("{\"pid\":%d}\n", getpid());
}

static void fork_storm(const long *arguments)
{
	uint64_t end = boot_time() + arguments[0] * NS_PER_MS;
	long forks = 0;

	for (; boot_time() < end; forks++) {
		pid_t pid = MUST(fork());

		if (pid == 0)
			_exit(0);
		MUST(waitpid(pid, NULL, 0));
	}
	printf("{\"forks\":%ld}\n", forks);
}

static void *wait_under_name(void *name)
{
	set_name(name);
	nap(1000);
	return NULL;
}

static void odd_names(const long *arguments)
{
	static const char *const names[] = {
		"two words",     "q\"uo'te\\",  "new\nline", "\033[31mred",
		"half \xe2\x82", "caf\xc3\xa9", ""};

	static const char *const dangerous[] = {"=1+1", "@a,\"b\"", " -2", "\302\2332J", "del\x7f"};

	for (size_t i = 0; i < ELEMENTS(dangerous); i++)
		pthread_join(start_thread(wait_under_name, (void *)dangerous[i]), NULL);
	for (size_t i = 0; i < ELEMENTS(names); i++)
		pthread_join(start_thread(wait_under_name, (void *)names[i]), NULL);
	nap(20000);
	printf("{\"pid\":%d}\n", getpid());
}

static void *exec_sleep(void *unused)
{
	set_name("execer");
	printf("{\"pid\":%d,\"tid\":%d}\n", getpid(), gettid());
	execlp("sleep", "sleep", "0.05", NULL);
	err(EXIT_FAILURE, "sleep");
}

static void exec_from_thread(const long *arguments)
{
	pthread_join(start_thread(exec_sleep, NULL), NULL);
}

static pid_t live_briefly(const char *name, pid_t wanted)
{
	struct clone_args request = {
		.exit_signal = SIGCHLD, .set_tid = (uintptr_t)&wanted, .set_tid_size = 1};
	pid_t pid = wanted ? (pid_t)syscall(SYS_clone3, &request, sizeof(request)) : fork();

	if (MUST(pid) == 0) {
		set_name(name);
		spin_for(10);
		_exit(0);
	}
	MUST(waitpid(pid, NULL, 0));
	nap(20000);
	return pid;
}

static void reuse_tid(const long *arguments)
{
	printf("{\"tid\":%d}\n", live_briefly("second-owner", live_briefly("first-owner", 0)));
}

static pthread_barrier_t barrier;

static void *wait_twice(void *unused)
{
	set_name("resident");
	pthread_barrier_wait(&barrier);
	pthread_barrier_wait(&barrier);
	return NULL;
}

/* Prints a line once the threads exist, and lets them run again and end at SIGUSR1. */
static void residents(const long *arguments)
{
	CLEANUP(free) pthread_t *threads = calloc(arguments[0], sizeof(pthread_t));
	sigset_t go;
	int number;

	if (!threads)
		err(EXIT_FAILURE, "calloc");
	sigemptyset(&go);
	sigaddset(&go, SIGUSR1);
	sigprocmask(SIG_BLOCK, &go, NULL);
	pthread_barrier_init(&barrier, NULL, arguments[0] + 1);
	for (long i = 0; i < arguments[0]; i++)
		threads[i] = start_thread(wait_twice, NULL);
	pthread_barrier_wait(&barrier);
	printf("{\"pid\":%d}\n", getpid());

	sigwait(&go, &number);
	pthread_barrier_wait(&barrier);
	for (long i = 0; i < arguments[0]; i++)
		pthread_join(threads[i], NULL);
}

const struct workload lifecycle_workloads[] = {
	{"short-lived", "COUNT", 1, short_lived},
	{"odd-names", "", 0, odd_names},
	{"exec-from-thread", "", 0, exec_from_thread},
	{"reuse-tid", "", 0, reuse_tid},
	{"residents", "COUNT", 1, residents},
	{"fork-storm", "MILLISECONDS", 1, fork_storm},
	{},
};
