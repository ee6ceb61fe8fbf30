/* SPDX-License-Identifier: MIT */
#pragma once

/* How busy the CPUs are, and how long some were idle while others had waiters, as in SchedViz. */

#include <stdbool.h>
#include <stdint.h>
#include <sys/param.h>

struct load_figures {
	uint64_t cpu_time, busy_time; /* summed over CPUs */
	/* While there were both: the time, and that times the threads that could have moved. */
	uint64_t wall, per_cpu, per_thread;
};

/* Starts out as zeros. A CPU that is not busy but has waiters is neither idle nor overloaded. */
struct load {
	uint64_t time;
	int32_t cpus, busy, idle, overloaded, waiters;
	uint64_t any_idle; /* the time so far in which some CPU had nothing to do */
	struct load_figures figures;
};

static inline void load_advance(struct load *load, uint64_t time)
{
	uint64_t passed = time - load->time, with_idle = load->idle > 0 ? passed : 0;

	load->time = time;
	load->any_idle += with_idle;
	load->figures.cpu_time += passed * load->cpus;
	load->figures.busy_time += passed * load->busy;
	if (load->idle > 0 && load->overloaded > 0) {
		load->figures.wall += passed;
		load->figures.per_cpu += passed * MIN(load->idle, load->overloaded);
		load->figures.per_thread += passed * MIN(load->idle, load->waiters);
	}
}

/* Counts a CPU in with a sign of 1, and out again with -1. */
static inline void load_count(struct load *load, int32_t sign, bool busy, uint32_t waiters)
{
	load->cpus += sign;
	load->busy += sign * busy;
	load->idle += sign * (!busy & (waiters == 0));
	load->overloaded += sign * (busy & (waiters > 0));
	load->waiters += sign * (int32_t)(busy * waiters);
}

/* From 0 to 1. */
static inline double load_utilization(const struct load_figures *figures)
{
	return figures->cpu_time ? (double)figures->busy_time / (double)figures->cpu_time : 0;
}
