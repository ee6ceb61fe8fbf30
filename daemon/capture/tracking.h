/* SPDX-License-Identifier: MIT */
#pragma once

/* The inside of the tracker, for the files that make it up. */

#include "base/first-error.h"
#include "daemon/capture/identity.h"
#include "daemon/capture/interrupts.h"
#include "daemon/capture/tracker.h"

struct cpu_losses {
	uint64_t known[N_LOST_COUNTERS], reported[N_LOST_COUNTERS];
};

struct tracker {
	event_sink_fn sink;
	void *userdata;
	struct event_batch batch;
	int error;
	uint64_t time;
	uint64_t last_sweep, maybe_dead;
	struct sched_state state;
	struct cgroup_cache cgroups;
	struct interrupt_table interrupts;
	struct cpu_losses losses[MAX_CPUS];
};

/* For those whose end was not reported: the hard one, and if asked the soft one beneath it. */
void tracker_end_interrupts(struct tracker *tracker, uint16_t cpu, bool soft_too);
void tracker_vacate(struct tracker *tracker, uint16_t cpu);
/* Takes over the reference, which is NULL if memory ran out. */
void tracker_describe(struct tracker *tracker, struct thread_info *info);
