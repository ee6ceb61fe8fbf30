/* SPDX-License-Identifier: MIT */
#pragma once

/*
 * A made-up host of 128 CPUs and 20,000 threads, which fills rings in memory for the daemon's own
 * merge and tracker. A tenth of the threads take nine in ten wakeups, a fifth of the wakeups
 * migrate, and 300 processes start and exit each second.
 */

#include "model/event.h"

struct large_host_options {
	unsigned cgroups, events_per_second;
	unsigned waiters; /* for each CPU; with 0, the CPUs are busy about half of the time */
};

/* The first events describe the host. The clock shows that wall time then. */
void large_host_begin(const struct large_host_options *options, uint64_t wall_time,
		      event_sink_fn sink, void *userdata);
/* Gives the sink this much more, and returns the CPU time of the daemon's part in that. */
uint64_t large_host_run(uint64_t length);
uint64_t large_host_time(void);

/* Exits with a message if the result is an error. */
void must(int result, const char *what);
