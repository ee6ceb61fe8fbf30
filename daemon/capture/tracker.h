/* SPDX-License-Identifier: MIT */
#pragma once

/*
 * Turns the programs' records, taken in time order, into a stream that keeps the promises in
 * event.h. Failures are held until tracker_flush().
 */

#include "daemon/capture/merge.h"
#include "stream/repair.h"

struct tracker;

/*
 * Whenever the sink is called, its output has the state after the last event in the batch. The
 * caller frees *ret with tracker_free(), which accepts NULL.
 */
int tracker_new(event_sink_fn sink, void *userdata, struct tracker **ret);
void tracker_free(struct tracker *tracker);
struct pod_names;
/* Borrows the names, for the cgroups that it describes from now on. */
void tracker_name_pods(struct tracker *tracker, struct pod_names *names);
struct callers;
struct stack_hooks;
/* Borrows both. Until this, it must be given no stack. */
void tracker_name_stacks(struct tracker *tracker, struct stack_hooks *hooks,
			 struct callers *callers);
/* Describes again the threads whose pod or container has got its name. */
void tracker_follow_names(struct tracker *tracker);
/* Forgets the schedule, for when the programs have been detached. */
void tracker_reset(struct tracker *tracker);

void tracker_take_records(struct tracker *tracker, const struct merged_record *records,
			  size_t count);
void tracker_take_note(struct tracker *tracker, const struct note *note);
/* Where its events go. Those that come from elsewhere are added there too. */
struct repair *tracker_output(struct tracker *tracker);

/* Accounts for the CPU's losses up to these totals now, though its gap goes on. */
void tracker_settle_gap(struct tracker *tracker, uint16_t cpu, const __u64 *totals);
/* Whether the CPU is in a gap or these totals hold losses that no event has reported. */
bool tracker_owes_gap(const struct tracker *tracker, uint16_t cpu, const __u64 *totals);

/* Forgets threads that have died, once there are enough to be worth a pass. */
void tracker_sweep(struct tracker *tracker, const __u64 *described);

void tracker_flush_if_full(struct tracker *tracker);
int tracker_flush(struct tracker *tracker);
