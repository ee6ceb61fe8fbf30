/* SPDX-License-Identifier: MIT */
#pragma once

/*
 * What the encoder and the decoder both know of the events so far. An event's shape says which of
 * its fields follow from that, and only the others are stored. See docs/packed-format.md.
 */

#include "codec/packed/block.h"
#include "codec/stack-bytes.h"
#include "model/event.h"

/* In a column of bytes: the rest of the value is in the details. */
#define ESCAPE 255
#define MAX_SHAPES (1U << 18)
#define MAX_THREAD_NUMBERS (1U << 23)

enum shape_flag {
	SHAPE_SYNTHETIC = 1 << 0,
	SHAPE_CPU = 1 << 1,   /* these say that the field is stored */
	SHAPE_FIRST = 1 << 2, /* the first thread; a migration's is always stored */
	SHAPE_FIRST_PRIORITY = 1 << 3,
	SHAPE_SECOND_PRIORITY = 1 << 4,
	SHAPE_FUTEX = 1 << 5,
	SHAPE_SAME_FUTEX = 1 << 6, /* with neither of these, it has none */
	SHAPE_FROM = 1 << 7,
	SHAPE_NEW_THREAD = 1 << 8,
	SHAPE_SOFT = 1 << 9,
	SHAPE_BEGINS = 1 << 10,
	SHAPE_NUMBERS =
		SHAPE_FIRST, /* a thread's: it is no event, but gives a tid the next number */
};

/* Who the second thread of a switch or a wakeup is. */
enum second {
	SECOND_NONE,
	SECOND_STORED,
	SECOND_QUEUED,    /* the last to be woken or preempted on the switch's CPU */
	SECOND_AS_BEFORE, /* the one that woke this thread last time */
	SECOND_RUNNING,   /* the one on a CPU that is stored */
	SECOND_HERE,      /* the one on the CPU of the last event */
	N_SECONDS,
};

struct shape {
	enum event_kind kind;
	uint8_t second;
	uint8_t state; /* a switch's prev_state, or a wakeup's waker_kind */
	uint8_t sleep; /* the kind of a switch's sleep, or a wakeup's via */
	uint16_t flags;
	uint16_t interrupt;
};

/* Threads are numbered as they are first mentioned. 0 is idle, or nobody. */
struct known_thread {
	uint32_t tid, waker;
	uint16_t cpu;
	int16_t priority;
	uint8_t futex;
};

struct known_cpu {
	uint32_t current, queued;
};

struct prediction {
	struct known_thread *threads;
	uint32_t n_threads, capacity;
	uint32_t moved; /* by the last migration */
	uint16_t cpu;   /* of the last event that has one */
	unsigned n_cpus;
	struct known_cpu cpus[MAX_CPUS];
};

/* It starts out as zeros, and must be reset before use. These two fail only for lack of memory. */
int prediction_reset(struct prediction *prediction);
int prediction_add_thread(struct prediction *prediction, uint32_t tid);
void prediction_done(struct prediction *prediction);

static inline void predict_from_cpu(struct prediction *prediction, uint16_t cpu)
{
	prediction->cpu = cpu;
	prediction->n_cpus = MAX(prediction->n_cpus, cpu + 1U);
}

static inline void predict_from_switch(struct prediction *prediction, const struct event *event,
				       uint32_t prev, uint32_t next)
{
	struct known_thread *threads = prediction->threads;
	struct known_cpu *cpu = &prediction->cpus[event->cpu];

	threads[prev].priority = event->change.prev_priority;
	threads[prev].futex = event->change.sleep.futex ?: threads[prev].futex;
	threads[next].priority = event->change.next_priority;
	threads[next].cpu = event->cpu;
	cpu->current = next;
	cpu->queued =
		prev && thread_state_is_runnable(event->change.prev_state) ? prev : cpu->queued;
	predict_from_cpu(prediction, event->cpu);
}

static inline void predict_from_wakeup(struct prediction *prediction, const struct event *event,
				       uint32_t number, uint32_t waker)
{
	struct known_thread *thread = &prediction->threads[number];

	thread->priority = event->wakeup.priority;
	thread->waker = waker ?: thread->waker;
	thread->cpu = event->cpu;
	prediction->cpus[event->cpu].queued = number;
	predict_from_cpu(prediction, event->cpu);
}

static inline void predict_from_migration(struct prediction *prediction, const struct event *event,
					  uint32_t number)
{
	prediction->threads[number].priority = event->migration.priority;
	prediction->threads[number].cpu = event->cpu;
	prediction->cpus[event->cpu].queued = prediction->moved = number;
	predict_from_cpu(prediction, event->cpu);
}

/*
 * A delay, the time since the last event, is a byte that holds its size and its leading bits, and
 * then its other bits. What lies between two events depends on what they are, so each pair of
 * classes has a column.
 */
#define DELAY_BITS 3
#define MAX_SHORT_DELAY (UINT64_C(1) << 33)
#define N_CLASSES 4

static inline unsigned class_of(const struct shape *shape)
{
	return shape->kind == EVENT_SWITCH ? shape->second == SECOND_NONE
					   : 2 + (shape->kind != EVENT_WAKEUP);
}

static inline unsigned delay_column(unsigned last_class, unsigned class)
{
	return COLUMN_DELAY + last_class * N_CLASSES + class;
}

/* Most stacks are of the thread that the last switch has put on its CPU. */
static inline void predict_stack(const struct prediction *known, struct stack_coder *coder)
{
	coder->cpu = known->cpu;
	coder->tid = known->threads[known->cpus[known->cpu].current].tid;
}
