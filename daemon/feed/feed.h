/* SPDX-License-Identifier: MIT */
#pragma once

/* One capture for every consumer: attached while there is one, and drained from the event loop. */

#include "daemon/capture/pod-names.h"
#include "daemon/capture/side-source.h"
#include "daemon/feed/consumer.h"

struct feed;

struct feed_status {
	struct event_counts counts; /* of all that any consumer was offered */
	const uint64_t *lost_on_cpu;
	bool attached;
	uint64_t ring_size, unreported_switches, stacks_skipped;
	size_t threads, rings;
};

/*
 * ring_size is rounded up to a power of two, and the socket's path is borrowed. A failure to drain
 * is logged and ends the loop. The caller frees *ret with feed_free(), which accepts NULL, after
 * removing every consumer.
 */
int feed_new(sd_event *loop, uint64_t ring_size, struct pod_names *pods, const char *control_socket,
	     struct feed **ret);
void feed_free(struct feed *feed);

/* Brings every consumer up to the present, and returns that time. */
uint64_t feed_sync(struct feed *feed);

/* Time stands still between these two, which nest, so that consumers come and go together. */
void feed_hold(struct feed *feed);
void feed_release(struct feed *feed);

/* The consumer gets the state as of *ret_time, and then every event. */
int feed_add(struct feed *feed, struct consumer *consumer, uint64_t *ret_time);
/* For a consumer that has been added. */
int feed_set_categories(struct feed *feed, struct consumer *consumer,
			const struct categories *categories);
/* What a consumer that asks for these categories gets. */
unsigned feed_categories(const struct feed *feed, unsigned asked);
/* The consumer has been offered every event up to the time that this returns. */
uint64_t feed_remove(struct feed *feed, struct consumer *consumer);

/* Borrows the source of programs' events, until it is called again with NULL. */
void feed_join(struct feed *feed, const struct side_source *side);
bool feed_is_attached(const struct feed *feed);
/* What the consumers want between them. */
unsigned feed_kernel_categories(const struct feed *feed);
bool feed_wants_programs(const struct feed *feed);
bool feed_wants(const struct feed *feed, const char *category);
/* How many samples of user stacks a CPU takes in a second. */
void feed_set_stack_rate(struct feed *feed, unsigned rate);
/* 0, or why user stacks that a consumer wants are not being taken. */
int feed_stack_error(const struct feed *feed);
/* Brings the next drain forward. */
void feed_hurry(struct feed *feed);

struct feed_status feed_status(struct feed *feed);
/* As of the last drain. */
const struct event_counts *feed_counts(const struct feed *feed);
