/* SPDX-License-Identifier: MIT */
#pragma once

/* Programs whose scheduling is known, for tests and benchmarks. They print the truth as JSON. */

#include <err.h>
#include <pthread.h>
#include <stdint.h>
#include <sys/types.h>

#include "base/macros.h"

struct workload {
	const char *name, *arguments;
	int n_arguments;
	void (*run)(const long *arguments);
};

/* Each ends with an empty entry. */
extern const struct workload scheduling_workloads[], lifecycle_workloads[], client_workloads[],
	contention_workloads[], sleep_workloads[], stall_workloads[];

#define MUST(call) \
	({ \
		__typeof__(call) result_ = (call); \
		if (result_ < 0) \
			err(EXIT_FAILURE, "%s", #call); \
		result_; \
	})

void pin(pid_t tid, long cpu);
void set_name(const char *name);
void nap(long microseconds);
void spin_for(long milliseconds);
pthread_t start_thread(void *(*run)(void *), void *argument);
/* Forks a child that dies with its parent, pinned and named. Returns 0 in the child. */
pid_t start_child(const char *name, long cpu);
void end_child(pid_t pid);
