/* SPDX-License-Identifier: MIT */
#pragma once

/*
 * The one stream that every source produces and every sink consumes. Within a file, or a live
 * stream, it promises that
 *
 *  - time never goes back;
 *  - a thread is described before it is mentioned, tid 0 (a CPU's idle task) aside;
 *  - a thread that has exited is mentioned only as a waker, by a stack, or by a program's event,
 *    spans aside;
 *  - a switch's prev is what the CPU's last switch put there, and no thread is on two CPUs;
 *  - a wakeup is of a thread that is neither running nor preempted; if the thread was woken
 *    already, it has run since without the kernel reporting it;
 *  - on a CPU, a hard interrupt may nest in a soft one, and no switch falls within either;
 *  - a thread's spans nest, and end before it does, or with a gap on ALL_CPUS or the file;
 *  - a gap begins before it ends, and holds no switch or interrupt of its CPU. One on ALL_CPUS
 *    holds nothing about any thread or CPU.
 *
 * stream/repair.h makes a stream keep these promises, and stream/validate.h checks them.
 */

#include "base/units.h"
#include "model/app-data.h"
#include "model/event-kinds.h"
#include "model/interrupt-names.h"
#include "model/sleep.h"
#include "model/stack.h"
#include "model/thread-info.h"
#include "model/topology.h"

#define ALL_CPUS UINT16_MAX
#define MAX_TID ((1U << 22) - 1)
#define DEADLINE_PRIORITY (-1)
#define FIRST_FAIR_PRIORITY 100
#define DEFAULT_PRIORITY 120 /* the kernel's for nice 0, and for idle tasks */

#define MAX_STACK_DETAIL ((1U << 28) - 1)

#define STILL_THROTTLED UINT32_MAX
/*
 * The end of throttling is reported only when one of the cgroup's threads is next scheduled, so it
 * is forgotten after this long. A cgroup that has overrun its quota stays out for several periods.
 */
#define MAX_THROTTLE_SILENCE (UINT64_C(20) * 1000 * 1000 * 1000)

/* The HTML report's script has these numbers, and those of the next enum. */
enum __attribute__((packed)) thread_state {
	THREAD_RUNNABLE = 0,
	THREAD_PREEMPTED = 1,
	THREAD_SLEEPING = 2,
	THREAD_UNINTERRUPTIBLE = 3,
	THREAD_IDLE = 4,
	THREAD_STOPPED = 5,
	THREAD_TRACED = 6,
	THREAD_PARKED = 7,
	THREAD_ZOMBIE = 8,
	THREAD_DEAD = 9,
	THREAD_STATE_UNKNOWN = 10,
	N_THREAD_STATES,
};

enum __attribute__((packed)) waker_kind {
	WAKER_UNKNOWN = 0,
	WAKER_THREAD = 1,
	WAKER_HARDIRQ = 2,
	WAKER_SOFTIRQ = 3,
	N_WAKER_KINDS,
};

enum __attribute__((packed)) loss_reason {
	LOSS_OTHER,
	LOSS_RING,      /* a CPU's ring was full */
	LOSS_QUEUE,     /* the consumer fell behind */
	LOSS_STORAGE,   /* the files could not be written */
	LOSS_SUSPEND,   /* the machine slept; nothing was lost */
	LOSS_IDENTITY,  /* thread descriptions did not fit the shared buffer */
	LOSS_RINGLESS,  /* nor did records from a CPU that had just come online */
	LOSS_RECURSION, /* the kernel skipped a hook that was running already */
	LOSS_THROTTLE,  /* reports of throttling did not fit the shared buffer */
	/* These lie between files, or between the parts of a snapshot. */
	LOSS_UNRECORDED, /* no file holds this time */
	LOSS_REBOOT,
	LOSS_OUTSIDE, /* it was not asked for */
	N_LOSS_REASONS,
};

/* The values are FXT's, except for APP_LOSS. */
enum __attribute__((packed)) app_kind {
	APP_INSTANT = FXT_EVENT_INSTANT,
	APP_COUNTER = FXT_EVENT_COUNTER,
	APP_BEGIN = FXT_EVENT_BEGIN,
	APP_END = FXT_EVENT_END,
	APP_ASYNC_BEGIN = FXT_EVENT_ASYNC_BEGIN,
	APP_ASYNC_INSTANT = FXT_EVENT_ASYNC_INSTANT,
	APP_ASYNC_END = FXT_EVENT_ASYNC_END,
	APP_FLOW_BEGIN = FXT_EVENT_FLOW_BEGIN,
	APP_FLOW_STEP = FXT_EVENT_FLOW_STEP,
	APP_FLOW_END = FXT_EVENT_FLOW_END,
	/* Its id counts the process's lost events, and its name lists their categories. */
	APP_LOSS,
};

struct event {
	uint64_t time; /* CLOCK_BOOTTIME */
	enum event_kind kind;
	bool synthetic; /* it did not happen then, but says how things stand; never counted */
	uint16_t cpu;   /* for a wakeup or a migration, the thread's new CPU */
	enum loss_reason reason; /* of a gap, its end or a loss */
	bool closing; /* only for a file format: it ends what a gap or the file's end cuts off */
	union {
		uint32_t tids[2]; /* each kind that mentions threads has their tids first */
		struct {
			uint32_t prev, next;
			int16_t prev_priority, next_priority;
			enum thread_state prev_state;
			struct sleep sleep; /* of prev, if it sleeps */
		} change;                   /* EVENT_SWITCH */
		struct {
			uint32_t tid, waker;
			int16_t priority;
			enum waker_kind waker_kind;
			bool new_thread;
			enum sleep_kind via; /* what it came through, where that is known */
		} wakeup;
		struct {
			uint32_t tid;
			uint16_t from;
			int16_t priority;
		} migration;
		struct {
			uint16_t name; /* see interrupt-names.h */
			bool soft, begins;
		} interrupt;
		/*
		 * A cgroup, with all below it, is or was out of quota on the CPU. That is known
		 * only afterwards, but is reported before any wait that it affects begins, moves or
		 * ends. The root has no quota, and stands for a cgroup that cannot be named.
		 */
		struct {
			struct cgroup_info *cgroup;
			uint32_t began_us_ago, ended_us_ago; /* the second may be STILL_THROTTLED */
		} throttle;
		/* A deadline or real-time thread, whose wait has just begun, is out of budget. */
		struct {
			uint32_t tid;
			uint32_t ends_in_us; /* STILL_THROTTLED if that is not known */
		} budget;
		struct {
			uint32_t tid;
			/*
			 * Running: the time between samples, in microseconds. Asleep: how many
			 * stacks its CPU has skipped since the last. Waking: the sleeper's tid.
			 */
			uint32_t detail : 28;
			enum stack_moment moment : 2;
			/* Only in the daemon: it is only for those who want user stacks, and */
			bool on_request : 1;
			bool awaits_callers : 1; /* its user frames are being unwound */
			struct stack *frames;
		} stack;
		/* EVENT_STEAL: how long the hypervisor has kept the CPU, since the last of these.
		 */
		uint64_t stolen;
		uint64_t khz; /* EVENT_FREQUENCY, of a CPU that is busy */
		/* From a program. */
		struct {
			uint32_t tid;
			enum app_kind kind;
			bool repeats; /* an end with its beginning's data, less arguments */
			struct app_data *data;
		} app;
		/* EVENT_THREAD: it is new, renamed or in another cgroup. */
		struct {
			struct thread_info *thread;
			bool exited; /* described only since it may yet be named as a waker */
			struct sleep sleep; /* if it is known to be asleep already */
		};
		/* EVENT_THREAD_GONE: it is not mentioned again unless it is described again. */
		uint32_t gone_tid;
		/*
		 * After an EVENT_GAP, what the CPU does is unknown. A gap on ALL_CPUS also voids
		 * all that was said of threads and CPUs, and its end is followed by the whole state
		 * again.
		 */
		struct {
			uint64_t lost, lost_switches;
		} gap_end;
		/* Records were lost that cannot be tied to one CPU. */
		struct {
			uint64_t lost, since;
		} loss;
		/* EVENT_CATEGORIES: those that the header lists, but that stop here. */
		unsigned missing_categories;
		uint64_t wall_time; /* EVENT_CLOCK */
		struct topology *topology;
		/* EVENT_FILE_BEGIN and EVENT_FILE_END, which a live stream does not have. */
		struct {
			json_object *header; /* at the beginning; see header.h */
			bool complete; /* at the end: the file holds all that it was meant to */
			bool clipped;  /* a window made this edge; see stream/clipper.h */
		};
	};
};

/* Only borrows the batch. Returns 0, an error, or SINK_SATISFIED if it wants no more. */
typedef int (*event_sink_fn)(void *userdata, const struct event *events, size_t count);

#define SINK_SATISFIED 1

static inline bool thread_state_is_runnable(enum thread_state state)
{
	return state == THREAD_RUNNABLE || state == THREAD_PREEMPTED;
}

static inline bool thread_state_is_final(enum thread_state state)
{
	return state == THREAD_ZOMBIE || state == THREAD_DEAD;
}

static inline bool app_kind_is_async(enum app_kind kind)
{
	return kind == APP_ASYNC_BEGIN || kind == APP_ASYNC_INSTANT || kind == APP_ASYNC_END;
}

static inline bool app_kind_is_flow(enum app_kind kind)
{
	return kind == APP_FLOW_BEGIN || kind == APP_FLOW_STEP || kind == APP_FLOW_END;
}

/* How many of the kernel's events it reports as lost. */
static inline uint64_t event_lost(const struct event *event)
{
	return event->kind == EVENT_GAP_END ? event->gap_end.lost
	       : event->kind == EVENT_LOSS  ? event->loss.lost
					    : 0;
}

/* Whether it is something that happened, rather than a statement of how things stand. */
static inline bool event_is_occurrence(const struct event *event)
{
	return event_kinds[event->kind].counter != COUNTS_NOTHING ? !event->synthetic
								  : event_lost(event) > 0;
}

/* Whether 'tracectl mark' made it. Its text is the name. */
static inline bool event_is_mark(const struct event *event)
{
	return event->kind == EVENT_APP && event->app.kind == APP_INSTANT &&
	       strcmp(event->app.data->category.text, MARK_CATEGORY) == 0;
}

static inline size_t app_argument_count(const struct event *event)
{
	return event->app.repeats ? 0 : event->app.data->n_arguments;
}

/* Whether the lost records may include switches and wakeups. */
static inline bool loss_hides_schedule(const struct event *loss)
{
	return loss->reason == LOSS_RINGLESS || loss->reason == LOSS_RECURSION;
}

/* These names are part of the file format. States are spelled as ps and ftrace spell them. */
extern const char *const thread_state_names[N_THREAD_STATES];
extern const char *const waker_kind_names[N_WAKER_KINDS];
extern const char *const loss_reason_names[N_LOSS_REASONS];

/*
 * For events that are kept beyond the call that lent them: they may point to shared data. Returns
 * the size of the stacks and the programs' data among that.
 */
size_t events_ref(const struct event *events, size_t count);
void events_unref(const struct event *events, size_t count);

struct event_counts {
	uint64_t of[N_EVENT_COUNTERS];
	uint64_t lost, lost_switches;
	uint64_t app_lost; /* by programs, which leaves the schedule whole */
};

void event_counts_add(struct event_counts *counts, const struct event *events, size_t count);
void event_counts_sum(struct event_counts *counts, const struct event_counts *more);
void event_counts_to_json(const struct event_counts *counts, json_object *object);
/* Such as "1 event was lost". */
struct short_text format_loss(uint64_t lost);
/* A list of the CPUs that have lost any, which the caller puts. */
json_object *losses_to_json(const uint64_t lost_on_cpu[static MAX_CPUS]);

uint64_t event_counts_recorded(const struct event_counts *counts);
