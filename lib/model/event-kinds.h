/* SPDX-License-Identifier: MIT */
#pragma once

/*
 * The table of the kinds of events. Their order means nothing. A switch over them has no default,
 * so after a new row the compiler names each place that must decide about it.
 */

#include "model/categories.h"

/* The shared data that an event points to, and whose references it counts. */
enum __attribute__((packed)) event_reference {
	REFERS_TO_NOTHING,
	REFERS_TO_THREAD,
	REFERS_TO_CGROUP,
	REFERS_TO_APP_DATA,
	REFERS_TO_STACK,
	REFERS_TO_TOPOLOGY,
	REFERS_TO_HEADER,
};

/* What an event counts as, unless it is synthetic. */
enum __attribute__((packed)) event_counter {
	COUNTS_SWITCHES,
	COUNTS_WAKEUPS,
	COUNTS_MIGRATIONS,
	COUNTS_INTERRUPT_EDGES,
	COUNTS_APP_EVENTS,
	N_EVENT_COUNTERS,
	COUNTS_NOTHING = N_EVENT_COUNTERS,
};

// clang-format off
#define EVENT_KINDS(ROW) \
	/*  kind         name          category        tids  reference  counter */ \
	ROW(SWITCH,      "switch",     CATEGORY_SCHED, 2,    NOTHING,   SWITCHES) \
	ROW(WAKEUP,      "wakeup",     CATEGORY_SCHED, 2,    NOTHING,   WAKEUPS) \
	ROW(MIGRATION,   "migrate",    CATEGORY_SCHED, 1,    NOTHING,   MIGRATIONS) \
	ROW(INTERRUPT,   "irq",        CATEGORY_IRQ,   0,    NOTHING,   INTERRUPT_EDGES) \
	ROW(THROTTLE,    "throttle",   CATEGORY_SCHED, 0,    CGROUP,    NOTHING) \
	ROW(BUDGET,      "budget",     CATEGORY_SCHED, 1,    NOTHING,   NOTHING) \
	ROW(STACK,       "stack",      CATEGORY_SCHED, 1,    STACK,     NOTHING) \
	ROW(STEAL,       "steal",      CATEGORY_SCHED, 0,    NOTHING,   NOTHING) \
	ROW(FREQUENCY,   "frequency",  CATEGORY_SCHED, 0,    NOTHING,   NOTHING) \
	ROW(APP,         "app",        0,              1,    APP_DATA,  APP_EVENTS) \
	ROW(THREAD,      "thread",     0,              0,    THREAD,    NOTHING) \
	ROW(THREAD_GONE, "gone",       0,              1,    NOTHING,   NOTHING) \
	ROW(GAP,         "gap",        0,              0,    NOTHING,   NOTHING) \
	ROW(GAP_END,     "gap_end",    0,              0,    NOTHING,   NOTHING) \
	ROW(LOSS,        "loss",       0,              0,    NOTHING,   NOTHING) \
	ROW(CATEGORIES,  "categories", 0,              0,    NOTHING,   NOTHING) \
	ROW(CLOCK,       "clock",      0,              0,    NOTHING,   NOTHING) \
	ROW(TOPOLOGY,    "topology",   0,              0,    TOPOLOGY,  NOTHING) \
	ROW(FILE_BEGIN,  "begin",      0,              0,    HEADER,    NOTHING) \
	ROW(FILE_END,    "end",        0,              0,    NOTHING,   NOTHING)

#define AS_ENUMERATOR(kind, ...) EVENT_##kind,
#define AS_INFO(kind, name, category, tids, reference, counter) \
	{name, category, tids, REFERS_TO_##reference, COUNTS_##counter},
// clang-format on

enum __attribute__((packed)) event_kind {
	EVENT_KINDS(AS_ENUMERATOR)
};

static const struct event_kind_info {
	const char *name;  /* as 'tracectl dump' prints it */
	uint16_t category; /* that a consumer must have asked for; 0 if it needs none */
	uint8_t n_tids;    /* how many threads it mentions, in event.tids */
	enum event_reference reference;
	enum event_counter counter;
} event_kinds[] = {EVENT_KINDS(AS_INFO)};
