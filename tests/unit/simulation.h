/* SPDX-License-Identifier: MIT */
#pragma once

/* A made-up machine that keeps the true figures the slow and obvious way, as time passes. */

#include "analysis/load.h"
#include "analysis/tally.h"
#include "tests/unit/world.h"

#define SIMULATED_CPUS 4
#define SIMULATED_TIDS 12
#define MAX_LIVES 2000
#define N_CGROUPS 4

struct life {
	struct thread_identity id;
	unsigned cgroup;
	enum time_kind state;
	enum sleep_reason reason;
	uint16_t cpu;
	uint64_t born, died, wait_start; /* died is 0 while it lives */
	struct tally truth;              /* without the histogram, but for its count and maximum */
	uint64_t blame;
};

struct simulated_cpu {
	struct life *current;
	bool soft, hard;
	/* Of /a. The last two are what the hooks have yet to say. */
	bool throttled;
	uint64_t throttled_since, throttled_until;
};

struct simulation {
	bool immortal;
	struct event_batch stream;
	uint64_t time;
	struct simulated_cpu cpus[SIMULATED_CPUS];
	struct life *by_tid[SIMULATED_TIDS];
	struct life lives[MAX_LIVES];
	size_t n_lives;
	uint64_t cgroup_time[N_CGROUPS][N_TIME_KINDS], behind[N_CGROUPS][N_CGROUPS];
	struct load_figures load;
};

extern const char *const simulated_cgroups[N_CGROUPS];

/* The caller ends with simulation_free(). */
struct simulation *simulate(int steps, bool immortal);
void simulation_free(struct simulation *simulation);
DEFINE_CLEANUP(struct simulation *, simulation_free)
