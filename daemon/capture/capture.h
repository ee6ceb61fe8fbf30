/* SPDX-License-Identifier: MIT */
#pragma once

/* The kernel as a source of events. */

#include "daemon/capture/pod-names.h"
#include "daemon/capture/side-source.h"
#include "daemon/capture/stack-hooks.h"
#include "daemon/stacks/callers.h"
#include "model/state.h"

struct capture;

/*
 * Loads the programs without attaching them. ring_size is a power of two, and it borrows pods and
 * callers.
 * Whenever the sink is called, capture_state() and capture_time() are as of the end of the batch.
 * The caller frees *ret with capture_free(), which accepts NULL.
 */
int capture_new(uint64_t ring_size, struct pod_names *pods, struct callers *callers,
		event_sink_fn sink, void *userdata, struct capture **ret);
void capture_free(struct capture *capture);

/* Borrows it, until it is called again with NULL. */
void capture_join(struct capture *capture, const struct side_source *side);

/* The state is complete once this returns; the events on the way there are not worth keeping. */
int capture_start(struct capture *capture);
void capture_stop(struct capture *capture);
/* Only while it is started. */
int capture_watch_interrupts(struct capture *capture, bool wanted);
struct stack_hooks *capture_stack_hooks(const struct capture *capture);
bool capture_sees_throttling(const struct capture *capture);

/*
 * Passes on what has happened, and returns the number of records. An exact drain goes right up to
 * the present and brings every count of loss up to date.
 */
ssize_t capture_drain(struct capture *capture, bool exact);
/* Edge-triggered: readable when a drain should not wait for its timer. */
int capture_doorbell_fd(const struct capture *capture);

const struct sched_state *capture_state(const struct capture *capture);
uint64_t capture_time(const struct capture *capture);
uint64_t capture_unreported_switches(const struct capture *capture);
size_t capture_ring_count(const struct capture *capture);
