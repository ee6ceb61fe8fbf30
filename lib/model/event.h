/* SPDX-License-Identifier: MIT */
#pragma once

/*
 * The one stream that every source produces and every sink consumes. A source promises that
 *
 *  - time never goes back;
 *  - a thread is described before it is mentioned, tid 0 (a CPU's idle task) aside;
 *  - a switch's prev is what the CPU's last switch put there, and no thread is on two CPUs;
 *  - a wakeup is of a thread that was not running; if it was waiting, it has run unseen since;
 *  - on a CPU, a hard interrupt may nest in a soft one, and no switch falls within either;
 *  - a thread's spans nest, and end before it does, or with a gap on ALL_CPUS or the file.
 */

#include "base/units.h"
#include "model/app-data.h"
#include "model/interrupt-names.h"
#include "model/thread-info.h"
#include "model/topology.h"

#define ALL_CPUS UINT16_MAX
#define MAX_TID ((1U << 22) - 1)
#define DEFAULT_PRIORITY 120 /* the kernel's for nice 0, and for idle tasks */

#define STILL_THROTTLED UINT32_MAX
/* Its end is reported only if a thread meets it. A cgroup in debt stays out for several periods. */
#define MAX_THROTTLE_SILENCE (UINT64_C(20) * 1000 * 1000 * 1000)

enum __attribute__((packed)) event_kind {
	EVENT_SWITCH,
	EVENT_WAKEUP,
	EVENT_MIGRATION,   /* cpu is the destination */
	EVENT_INTERRUPT,   /* one begins or ends */
	EVENT_THREAD,      /* a thread is new, renamed or in another cgroup */
	EVENT_THREAD_GONE, /* it will not be mentioned again unless it is described again */
	/*
	 * A cgroup, with all below it, is or was out of quota on the CPU. That is known only
	 * afterwards, but is said before any wait that it bears on begins, moves or ends. The root
	 * has no quota, and stands for a cgroup that cannot be named.
	 */
	EVENT_THROTTLE,
	EVENT_APP, /* from a program */
	/*
	 * What the CPU does is unknown from here on. A gap on ALL_CPUS also voids all that was
	 * said before, and its end is followed by the whole state again.
	 */
	EVENT_GAP,
	EVENT_GAP_END,
	EVENT_LOSS, /* records were lost that cannot be tied to one CPU */
	EVENT_CLOCK,
	EVENT_TOPOLOGY,
	EVENT_FILE_BEGIN, /* these two come only from files */
	EVENT_FILE_END,
};

enum __attribute__((packed)) thread_state {
	THREAD_RUNNABLE,
	THREAD_PREEMPTED,
	THREAD_SLEEPING,
	THREAD_UNINTERRUPTIBLE,
	THREAD_IDLE,
	THREAD_STOPPED,
	THREAD_TRACED,
	THREAD_PARKED,
	THREAD_ZOMBIE,
	THREAD_DEAD,
	THREAD_STATE_UNKNOWN,
	N_THREAD_STATES,
};

enum __attribute__((packed)) waker_kind {
	WAKER_UNKNOWN,
	WAKER_THREAD,
	WAKER_HARDIRQ,
	WAKER_SOFTIRQ,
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

/* But for the last, these are FXT's. */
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
	APP_LOSS, /* the id counts its process's events that were lost, and the name lists their
		     categories */
};

struct event {
	uint64_t time; /* CLOCK_BOOTTIME */
	enum event_kind kind;
	/* An event that only states how things stand at a boundary. Never
	 * counted. */
	bool synthetic;
	uint16_t cpu;
	enum loss_reason reason; /* of a gap, its end or a loss; see also clipper.h */
	union {
		struct {
			uint32_t prev, next;
			int16_t prev_priority, next_priority;
			enum thread_state prev_state;
		} change;
		struct {
			uint32_t tid, waker;
			int16_t priority;
			enum waker_kind waker_kind;
			bool new_thread;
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
		struct {
			struct cgroup_info *cgroup;
			uint32_t began_us_ago, ended_us_ago; /* the second may be STILL_THROTTLED */
		} throttle;
		struct {
			struct app_data *data;
			uint32_t tid;
			enum app_kind kind;
			bool repeats; /* an end that has its beginning's data, and so no arguments
				       */
		} app;
		struct {
			uint64_t lost, lost_switches;
		} gap_end;
		struct {
			uint64_t lost, since;
		} loss;
		struct thread_info *thread;
		uint32_t gone_tid;
		uint64_t wall_time;
		struct topology *topology;
		json_object *header; /* see header.h */
		struct {
			bool complete;    /* whether the file that ends holds all it was meant to */
			unsigned lacking; /* categories that some part of it did not record */
		};
	};
};

/* Takes a batch that it only borrows, and returns 0 or a negative errno. */
typedef int (*event_sink_fn)(void *userdata, const struct event *events, size_t count);

static inline bool thread_state_is_runnable(enum thread_state state)
{
	return state <= THREAD_PREEMPTED;
}

static inline bool thread_state_is_final(enum thread_state state)
{
	return state == THREAD_ZOMBIE || state == THREAD_DEAD;
}

/* Whether it is something that happened, rather than a statement of how things stand. */
static inline bool event_is_occurrence(const struct event *event)
{
	return event->kind <= EVENT_INTERRUPT || event->kind == EVENT_APP
		       ? !event->synthetic
		       : event->kind == EVENT_LOSS ||
				 (event->kind == EVENT_GAP_END && event->gap_end.lost > 0);
}

static inline size_t app_argument_count(const struct event *event)
{
	return event->app.repeats ? 0 : event->app.data->n_arguments;
}

/* Whether, after it, no thread can be known to be waiting any more. */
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
 * the size of what programs' events point to.
 */
size_t events_ref(const struct event *events, size_t count);
void events_unref(const struct event *events, size_t count);

struct event_counts {
	uint64_t switches, wakeups, migrations;
	uint64_t interrupt_edges, app_events;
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

static inline uint64_t event_counts_recorded(const struct event_counts *counts)
{
	return counts->switches + counts->wakeups + counts->migrations + counts->interrupt_edges +
	       counts->app_events;
}
