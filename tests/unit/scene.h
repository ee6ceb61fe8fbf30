/* SPDX-License-Identifier: MIT */
#pragma once

/* A schedule that a test acts out step by step, in which each thread has a CPU of its own. */

#include "analysis/report/report.h"
#include "stream/repair.h"
#include "tests/unit/world.h"

#define MS(count) ((uint64_t)((count)*NS_PER_MS))
#define START MS(10000)

enum {
	DEVICE, /* as a waker */
	SERVER,
	HELPER,
	CLIENT,
};

static const struct sleep on_queue = {SLEEP_FUTEX, 1}, on_other_futex = {SLEEP_FUTEX, 2},
			  on_mutex = {SLEEP_MUTEX, 3}, in_poll = {SLEEP_POLL},
			  on_timer = {SLEEP_TIMER}, on_disk = {SLEEP_DISK},
			  for_request = {SLEEP_SOCKET}, for_reply = {SLEEP_REPLY};

extern struct scene {
	struct repair recorder;
	uint64_t now;
	/* These two are the server's, after conclude(). */
	struct report *report;
	struct tally total;
} scene;

/* The server runs, and the others sleep. */
void begin(void);
struct verdict conclude(void);

void say(struct event event);
void pass(double ms);
void wake(uint32_t tid, uint32_t waker, enum sleep_kind via);
void fall_asleep(uint32_t tid, struct sleep sleep);

/* The server sleeps for this long, during which the waker is idle or computes. */
void sleep_until_woken(struct sleep sleep, double ms, uint32_t waker, bool computes,
		       enum sleep_kind via);
void serve(int count, struct sleep sleep);
