/* SPDX-License-Identifier: MIT */
#pragma once

/*
 * Follows one continuous stream, live or joined from files, and works out what each thread was
 * doing and why it waited. docs/diagnosing.md defines the figures. Its memory follows the living
 * threads, and nothing else.
 */

#include "analysis/load.h"
#include "analysis/run-queue.h"
#include "model/event.h"

#define MAX_CULPRITS 5

/* From becoming runnable to running. */
struct wait {
	struct actor *actor;
	uint64_t start, length;
	uint64_t causes[N_CAUSES];
	uint64_t idle_elsewhere;
	uint64_t told;             /* its length at the last checkpoint before this call, or 0 */
	struct cgroup_info *quota; /* whose quota throttled it, if any did */
	uint16_t cpu;              /* where it ended */
	bool partial; /* it touches a gap or an end of the trace, and was at least this long */
	bool preempted;
	enum waker_kind waker_kind; /* unless it was preempted */
	struct actor *waker;        /* NULL if it was no thread, or one that had died */
	const struct overview *overview;
};

/* What is known of the stream as a whole. Times and counts add up over hosts. */
struct overview {
	json_object *header; /* the latest; NULL for a live stream */
	unsigned n_hosts;
	uint64_t start;       /* the boot time at which the latest host's stream began */
	uint64_t wall_start;  /* 0 if unknown */
	uint64_t wall_offset; /* the present one; 0 if unknown */
	uint64_t duration, gap_time, lost, app_lost;
	uint64_t stolen;                  /* from all CPUs, busy or idle; summaries lack it */
	uint64_t stacks_skipped;          /* for want of budget */
	uint64_t top_khz;                 /* the highest frequency that was seen, or 0 */
	uint64_t summarized;              /* the part of the duration that is from summaries */
	unsigned categories;              /* those that held throughout */
	bool has_wakeups, has_migrations; /* another program's file may lack them */
	bool is_partial, lacks_flags;     /* see struct import_limits */
	unsigned n_cpus;                  /* one more than the highest that was seen */
	unsigned last_cpus; /* how many were online at the last checkpoint or end of a stream */
	struct load_figures load;
};

void overview_take_clock(struct overview *overview, const struct event *event);
/* Adds the times and counts of another stretch of the same host. */
void overview_add(struct overview *overview, const struct overview *more);

struct cpu_figures {
	bool seen;
	uint64_t busy; /* with any thread */
};

struct analysis;

/* The caller frees *ret with analysis_free(), which accepts NULL. */
int analysis_new(struct analysis **ret);
void analysis_free(struct analysis *analysis);
DEFINE_CLEANUP(struct analysis *, analysis_free)

/* Before the first event. Copies the observer, and returns its index in each actor's views. */
int analysis_add_observer(struct analysis *analysis, const struct observer *observer);

/*
 * An event_sink_fn whose userdata is the analysis, for a stream that keeps the promises in event.h.
 * EVENT_FILE_END ends every run, sleep and wait.
 */
int analysis_write(void *userdata, const struct event *events, size_t count);

/*
 * For a live stream, now and then. It forgets the threads that have not been described since a gap
 * on all CPUs, and so have exited in it.
 */
void analysis_forget_vanished(struct analysis *analysis);

/* Lets time pass without an event. No later one may be earlier than this. */
void analysis_advance(struct analysis *analysis, uint64_t time);
/* Tells the observers of all time up to the last event, and forgets as above. No wait ends. */
void analysis_checkpoint(struct analysis *analysis);
/* After a checkpoint: starts the overview and the CPUs' figures again from nothing. */
void analysis_restart_figures(struct analysis *analysis);

/* Ends the stream without telling of any more waits, and lets go of every actor and observer. */
void analysis_stop(struct analysis *analysis);

/* Within on_stream_end, for a stretch of that host that a summary stands for. */
void analysis_add_summarized(struct analysis *analysis, const struct overview *more);
/* As cgroup_node_for(). */
struct cgroup_node *analysis_cgroup(struct analysis *analysis, struct cgroup_info *info);

const struct overview *analysis_overview(const struct analysis *analysis);
const struct cpu_figures *analysis_cpu(const struct analysis *analysis, unsigned cpu);

/* Within on_wait or on_wait_so_far: who ran instead, longest first and borrowed. Returns how many.
 */
size_t wait_culprits(const struct wait *wait, struct culprit ret[static MAX_CULPRITS]);
