/* SPDX-License-Identifier: MIT */

#include <errno.h>
#include <sched.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "base/clock.h"
#include "tests/workloads/workload.h"

void pin(pid_t tid, long cpu)
{
	cpu_set_t set;

	CPU_ZERO(&set);
	CPU_SET(cpu, &set);
	MUST(sched_setaffinity(tid, sizeof(set), &set));
}

void set_name(const char *name)
{
	MUST(prctl(PR_SET_NAME, name));
}

void nap(long microseconds)
{
	usleep(microseconds);
}

void spin_for(long milliseconds)
{
	for (uint64_t end = boot_time() + milliseconds * NS_PER_MS; boot_time() < end;)
		;
}

pthread_t start_thread(void *(*run)(void *), void *argument)
{
	pthread_attr_t attributes;
	pthread_t thread;

	pthread_attr_init(&attributes);
	pthread_attr_setstacksize(&attributes, (size_t)128 * 1024);
	errno = pthread_create(&thread, &attributes, run, argument);
	if (errno)
		err(EXIT_FAILURE, "pthread_create");
	pthread_attr_destroy(&attributes);
	return thread;
}

pid_t start_child(const char *name, long cpu)
{
	pid_t pid = MUST(fork());

	if (pid == 0) {
		MUST(prctl(PR_SET_PDEATHSIG, SIGKILL));
		pin(0, cpu);
		set_name(name);
	}
	return pid;
}

void end_child(pid_t pid)
{
	kill(pid, SIGKILL);
	MUST(waitpid(pid, NULL, 0));
}

int main(int argc, char *argv[])
{
	const struct workload *const lists[] = {scheduling_workloads, lifecycle_workloads,
						client_workloads,     contention_workloads,
						sleep_workloads,      stall_workloads};
	long arguments[4];

	setlinebuf(stdout);
	for (size_t i = 0; i < ELEMENTS(lists); i++)
		for (const struct workload *workload = lists[i]; workload->name; workload++) {
			if (argc == 1)
				fprintf(stderr, "workload %s %s\n", workload->name,
					workload->arguments);
			if (argc != workload->n_arguments + 2 ||
			    strcmp(argv[1], workload->name) != 0)
				continue;
			for (int j = 0; j < workload->n_arguments; j++)
				arguments[j] = strtol(argv[j + 2], NULL, 10);
			workload->run(arguments);
			return EXIT_SUCCESS;
		}
	errx(EXIT_USAGE, "no such workload");
}
