/* SPDX-License-Identifier: MIT */
#pragma once

/* The names and numbers by which events map to FXT. docs/file-format.md explains them. */

#include "fxt/fxt.h"
#include "model/event.h"

#define IDLE_WEIGHT INT32_MIN /* how Perfetto recognizes an idle task */
#define GENERATION_SHIFT 22   /* a koid is the tid plus this shift of how many had it before */
#define MARKER_KOID (1U << GENERATION_SHIFT) /* gaps need a thread; no real one has this koid */

/* The last generation is for the threads that stand for CPUs, and for their process. */
#define N_GENERATIONS 1023U
#define CPUS_KOID (N_GENERATIONS << GENERATION_SHIFT)
#define KOID_FOR_CPU(cpu) (CPUS_KOID + 1 + (cpu))

enum word {
	WORD_NONE,
	WORD_TRACERD,
	WORD_SCHED,
	WORD_INCOMING_WEIGHT,
	WORD_OUTGOING_WEIGHT,
	WORD_WEIGHT,
	WORD_STATE,
	WORD_SYNTHETIC,
	WORD_WAKER,
	WORD_INTERRUPT,
	WORD_NEW,
	WORD_MIGRATE,
	WORD_FROM,
	WORD_TO,
	WORD_PROCESS,
	WORD_TIME,
	WORD_START_TIME,
	WORD_PROCESS_START_TIME,
	WORD_CGROUP,
	WORD_CGROUP_ID,
	WORD_KERNEL,
	WORD_GAP,
	WORD_GAP_END,
	WORD_LOSS,
	WORD_CPU,
	WORD_REASON,
	WORD_LOST,
	WORD_LOST_SWITCHES,
	WORD_SINCE,
	WORD_POD,
	WORD_HARDIRQ,
	WORD_SOFTIRQ,
	WORD_THROTTLED,
	WORD_BEGAN_US_AGO,
	WORD_ENDED_US_AGO,
	WORD_APP_LOSS,
	WORD_CATEGORIES,
	WORD_EDGE,
	WORD_EXITED,
	WORD_SLEEP,
	WORD_FUTEX,
	WORD_VIA,
	WORD_PARENT,
	WORD_CONTAINER,
	WORD_OUT_OF_BUDGET,
	WORD_ENDS_IN_US,
	WORD_STACK,
	WORD_STOLEN,
	WORD_NS,
	WORD_FREQUENCY,
	WORD_KHZ,
	N_WORDS,
};

/* The values of WORD_EDGE, an argument that programs cannot use. */
enum edge {
	EDGE_NONE,
	EDGE_SYNTHETIC,
	EDGE_FOR_VIEWERS, /* the end of a span that a gap or the end of the file ends anyway */
};

extern const char *const vocabulary[N_WORDS];

/* The nearest that FXT has to each Linux state. */
extern const enum fxt_thread_state fxt_state_for[N_THREAD_STATES];
/* What an FXT state means when no argument says otherwise. */
static inline enum thread_state thread_state_implied_by(enum fxt_thread_state state)
{
	static const enum thread_state implied[] = {
		[FXT_THREAD_NEW] = THREAD_RUNNABLE,      [FXT_THREAD_RUNNING] = THREAD_RUNNABLE,
		[FXT_THREAD_SUSPENDED] = THREAD_STOPPED, [FXT_THREAD_BLOCKED] = THREAD_SLEEPING,
		[FXT_THREAD_DYING] = THREAD_ZOMBIE,      [FXT_THREAD_DEAD] = THREAD_DEAD,
	};

	return state < ELEMENTS(implied) ? implied[state] : THREAD_STATE_UNKNOWN;
}

bool starts_as_fxt(const char *start, size_t size);

/* Gives libfxt's errors, which its ABI fixes as errnos, their names here. Others pass unchanged. */
int error_from_fxt(int result);
