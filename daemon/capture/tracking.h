/* SPDX-License-Identifier: MIT */
#pragma once

/* The inside of the tracker, for the files that make it up. */

#include "daemon/capture/identity.h"
#include "daemon/capture/interrupts.h"
#include "daemon/capture/kernel-stacks.h"
#include "daemon/capture/tracker.h"

struct cpu_losses {
	uint64_t known[N_LOST_COUNTERS], reported[N_LOST_COUNTERS];
};

struct tracker {
	event_sink_fn sink;
	void *userdata;
	struct repair out;

	uint64_t last_sweep, maybe_dead;
	unsigned sweeps_due; /* after a gap, in which any thread may have exited */
	struct cgroup_cache cgroups;
	struct interrupt_table interrupts;
	struct kernel_stacks kernel_stacks;
	struct callers *callers;
	struct cpu_losses losses[MAX_CPUS];
};
