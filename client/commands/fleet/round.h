/* SPDX-License-Identifier: MIT */
#pragma once

/* Visiting many hosts, a bounded number at a time. */

#include "client/commands/fleet/visit.h"

struct fleet {
	struct remote_options remote;
	unsigned parallel;
	const char *directory; /* where the manifest is kept up to date; may be NULL */
	json_object *manifest;
	json_object *names; /* if it has any keys, only those hosts are visited */
};

struct round {
	const char *doing; /* for the progress line */
	bool (*wants)(const json_object *host);
	visit_fn talk; /* on any thread, with an entry that is its own meanwhile */
	const void *userdata;
	/* If not 0, a host that is silent for this long gives up its turn, and stays pending. */
	uint64_t patience;

	/* How long the visits that succeeded took: all together, and the longest. */
	uint64_t total_time, longest_time;
};

/*
 * From here on, SIGINT and SIGTERM end a round or a wait instead of the program. A terminal that
 * hangs up just ends it, so that the hosts go on and a second run can collect. Failures are logged.
 */
int fleet_catch_interrupts(struct fleet *fleet);
/* A host's failure is not the round's. -ECANCELED after an interrupt; any other is logged. */
int fleet_run_round(struct fleet *fleet, struct round *round);
/* Until that wall time. -ECANCELED after an interrupt. */
int fleet_wait_until(const struct fleet *fleet, uint64_t time, const char *doing);
/* Of those that a round would visit. */
size_t fleet_count(const struct fleet *fleet, bool (*wants)(const json_object *host));
