/* SPDX-License-Identifier: MIT */
#pragma once

/* What the BPF programs and the daemon share. */

#include <linux/types.h>

#include "sleep-kind.h"

#define TID_BITS 22 /* PID_MAX_LIMIT */
#define TID_MASK ((1U << TID_BITS) - 1)
#define CPU_BITS 13 /* the largest NR_CPUS */
#define COMM_SIZE 16
#define CGROUP_PATH_SIZE 1024
#define CGROUP_NAME_SIZE 256
#define CGROUP_MAX_DEPTH 32

/*
 * Each CPU has a ring of these.
 *
 *   stamp: the low 52 bits of boot time, then the tag: kind 4, the priority of tid 8 bits
 *   body:  detail 7, extra 13, other 22, tid 22 bits, from the top down
 *
 * A switch's extra has the priority of other, and above it the sleep_kind of tid. Its detail is a
 * record_state, but for a sleep on a futex, whose state is known, the futex's hash.
 */
struct ring_record {
	__u64 stamp;
	__u64 body;
};

enum record_kind {
	RECORD_SWITCH,    /* tid to other */
	RECORD_WAKEUP,    /* tid by other; detail: record_waker, new, via; extra: CPU */
	RECORD_MIGRATION, /* tid from CPU other to CPU extra */
	RECORD_RUNNING,   /* tid is on this CPU, though no switch said so */
	RECORD_GAP,       /* the ring is full and this is the time of the first loss */
	RECORD_LOST,      /* detail: lost_counter; the bits below it: that counter's total */
	RECORD_RESUME,    /* there is room again, and tid is on this CPU */
	RECORD_INTERRUPT, /* detail: interrupt_source, RECORD_BEGINS; extra: which of that source */
	N_RECORD_KINDS,
};

enum interrupt_source {
	INTERRUPT_SOFT,   /* by the kernel's number */
	INTERRUPT_VECTOR, /* by interrupt_vector */
	INTERRUPT_DEVICE, /* by a slot that a note has named */
};
#define RECORD_SOURCE_MASK 3
#define RECORD_BEGINS 4
#define DEVICE_SLOTS 4096

enum interrupt_vector {
	VECTOR_LOCAL_TIMER,
	VECTOR_RESCHEDULE,
	VECTOR_CALL_FUNCTION,
	VECTOR_IRQ_WORK,
	N_VECTORS,
};

enum record_state {
	RECORD_STATE_RUNNABLE,
	RECORD_STATE_PREEMPTED,
	RECORD_STATE_SLEEPING,
	RECORD_STATE_UNINTERRUPTIBLE,
	RECORD_STATE_IDLE,
	RECORD_STATE_STOPPED,
	RECORD_STATE_TRACED,
	RECORD_STATE_PARKED,
	RECORD_STATE_ZOMBIE,
	RECORD_STATE_DEAD,
};

enum record_waker {
	RECORD_WAKER_UNKNOWN,
	RECORD_WAKER_THREAD,
	RECORD_WAKER_HARDIRQ,
	RECORD_WAKER_SOFTIRQ,
};
#define RECORD_WAKER_MASK 3
#define RECORD_NEW_THREAD 4
#define RECORD_VIA_SHIFT 3   /* of a sleep_kind, in a wakeup's detail */
#define RECORD_SLEEP_SHIFT 8 /* of a sleep_kind, in a switch's extra */

_Static_assert(N_SLEEP_KINDS <= 16, "a sleep_kind fits a wakeup's detail");

/* What a system call waits for, if it sleeps. */
enum call_class {
	CALL_OTHER,
	CALL_UNKNOWN,
	CALL_READ, /* these two have a descriptor first */
	CALL_WRITE,
	CALL_SYNC,
	CALL_LOCK,
	CALL_CHILD,
	CALL_FUTEX,
	CALL_TIMER,
	CALL_POLL,
	CALL_RING,
	CALL_ACCEPT,
	CALL_CONNECT,
};
#define MAX_CALLS 512

enum lost_counter {
	LOST_EVENTS,
	LOST_SWITCHES,
	N_LOST_COUNTERS,
};

#define TAG_KIND_SHIFT 8
#define STAMP_TIME_SHIFT 12
#define BODY_EXTRA_SHIFT (2 * TID_BITS)
#define BODY_DETAIL_SHIFT (BODY_EXTRA_SHIFT + CPU_BITS)

_Static_assert(N_RECORD_KINDS <= 1 << (STAMP_TIME_SHIFT - TAG_KIND_SHIFT), "a kind fits the tag");

/* Kernel priorities run from -1, for deadline tasks, to 139. */
static inline __u8 pack_priority(int priority)
{
	return priority + 1;
}

static inline __s16 unpack_priority(__u8 packed)
{
	return (__s16)(packed - 1);
}

static inline __u16 record_tag(enum record_kind kind, __u8 priority)
{
	return kind << TAG_KIND_SHIFT | priority;
}

static inline __u64 record_body(__u64 detail, __u64 tid, __u64 other, __u64 extra)
{
	return detail << BODY_DETAIL_SHIFT | extra << BODY_EXTRA_SHIFT | other << TID_BITS | tid;
}

static inline __u64 lost_body(enum lost_counter counter, __u64 total)
{
	return record_body(counter, 0, 0, 0) | total;
}

static inline enum record_kind tag_kind(__u16 tag)
{
	return (tag & ((1U << STAMP_TIME_SHIFT) - 1)) >> TAG_KIND_SHIFT;
}

static inline __u8 body_detail(__u64 body)
{
	return body >> BODY_DETAIL_SHIFT;
}

static inline __u16 body_extra(__u64 body)
{
	return body >> BODY_EXTRA_SHIFT & ((1U << CPU_BITS) - 1);
}

static inline __u32 body_other(__u64 body)
{
	return body >> TID_BITS & TID_MASK;
}

static inline __u32 body_tid(__u64 body)
{
	return body & TID_MASK;
}

static inline __u64 body_total(__u64 body)
{
	return body & ((1ULL << BODY_DETAIL_SHIFT) - 1);
}

/* See context.bpf.h. */
struct tracked_context {
	__u32 n_softirqs;
	__u8 soft; /* one more than its number */
	__u8 in_hard, in_hard_timer, in_soft_timer;
};

/* One for each possible CPU. The daemon's half has a cache line of its own. */
struct cpu_control {
	__u64 head;
	__u64 lost[N_LOST_COUNTERS];
	__u64 last_loss_time;
	__u32 current;                /* kept up to date through a gap */
	__u32 sender, sender_softirq; /* of the last packet for this host; see waker.bpf.h */
	struct tracked_context context;
	__u8 current_priority;
	__u8 dropping;
	__u8 writing;
	__u8 rest_of_kernel_line[9];

	__u64 tail;
	__u8 rest_of_daemon_line[56];
};

_Static_assert(sizeof(struct cpu_control) == 128, "two cache lines");

/* Rare or large records are notes, and travel in one BPF ring buffer that all CPUs share. */
enum note_kind {
	NOTE_BELL,   /* only wakes the daemon */
	NOTE_RECORD, /* for a CPU's ring that could not take it; value: its body; flags: its kind */
	NOTE_THREAD, /* value: the cgroup's id; this is a struct thread_note */
	NOTE_SUSPEND,  /* value: when the machine was back */
	NOTE_THROTTLE, /* value: how long ago it began; this is a struct throttle_note */
	NOTE_BUDGET,   /* value: how long until it has one again, or 0; a struct budget_note */
	NOTE_DEVICE,   /* value: a slot; this is a struct device_note */
	NOTE_STACK,    /* value: as an event's detail; flags: a stack_flag; a struct stack_note */
	NOTE_STEAL,    /* value: how long */
};

enum note_flag {
	THREAD_NOTE_KERNEL = 1 << 0,
	THREAD_NOTE_RUNNABLE = 1 << 1,      /* only from the task iterator */
	THREAD_NOTE_PROCESS_MOVED = 1 << 2, /* the other threads are in this cgroup too now */
	NOTE_PATH_CUT = 1 << 3,
};

struct note {
	__u64 time;
	__u64 value;
	__u16 size;
	__u16 cpu;
	__u8 kind;
	__u8 priority;
	__u8 flags;
};

struct thread_note {
	struct note note;
	__u64 start_time, process_start_time;
	__u32 tid, pid;
	__u32 parent_pid;
	__u8 sleep_kind, futex;       /* only from the task iterator */
	__u32 inner_tid, visible_pid; /* in its own PID namespace, and in the daemon's or 0 */
	char name[COMM_SIZE], process_name[COMM_SIZE];
	/* The names along the path, innermost first, each ending in NUL, up to note.size. */
	char cgroup[CGROUP_PATH_SIZE + CGROUP_NAME_SIZE];
};

#define THREAD_NOTE_FIXED_SIZE __builtin_offsetof(struct thread_note, cgroup)

/* A quota has held back that cgroup on note.cpu. Its path is as in a thread's note. */
struct throttle_note {
	struct note note;
	__u64 ended_ago; /* or THROTTLE_GOES_ON */
	char cgroup[CGROUP_PATH_SIZE + CGROUP_NAME_SIZE];
};

#define THROTTLE_GOES_ON (~0ULL)
#define THROTTLE_NOTE_FIXED_SIZE __builtin_offsetof(struct throttle_note, cgroup)

struct budget_note {
	struct note note;
	__u64 tid;
};

struct device_note {
	struct note note;
	char name[48];
};

#define MAX_KERNEL_FRAMES 48
#define KERNEL_NAME_SIZE 128

enum stack_flag {
	STACK_NOTE_RUNNING = 1 << 0,
	STACK_NOTE_WAKING = 1 << 1, /* with neither, it is that of a sleep */
	STACK_NOTE_ON_REQUEST = 1 << 2,
};

struct stack_note {
	struct note note;
	__u32 tid;
	__u32 ticket; /* of the copy of its user stack, or 0 if there will be none */
	__u64 addresses[MAX_KERNEL_FRAMES]; /* the innermost first, up to a 0 */
};

/* One for each CPU. */
struct stack_account {
	__u64 spent_until; /* see take_from_budget() */
	__u64 skipped, skipped_told;
	__s64 credit; /* towards the next sample */
};

/* The daemon sets these while user stacks are wanted. */
struct stack_request {
	__u32 period_us;
	__u32 tick_share; /* the part of the ticks that are sampled, out of FULL_SHARE */
	__u32 ring_size;  /* 0 while there is no unwinder */
	__u8 is_on, is_for_all;
};

#define FULL_SHARE 65536

#define MAX_TIMER_BASES 8

/* What the daemon has found out about the kernel before loading. */
struct kernel_features {
	/* How far these per-CPU variables are from the CPU's run queue, or 0 if that is unknown. */
	__s64 preempt_count_distance; /* only on x86-64 */
	__s64 softirqs_distance;
	__s64 receiving_distance; /* whether the soft interrupt for packets is running */
	__s64 hard_timers[MAX_TIMER_BASES],
		soft_timers[MAX_TIMER_BASES]; /* the one that is running */
	__s64 tick_distance;                  /* the timer of the scheduler's tick */
	__u32 hardirq_mask;
	__u8 switch_has_state;
	__u8 tracks_context;
	__u8 traces_queueing; /* of a wakeup that is handed to another CPU */
	__u8 has_quotas, reads_quotas;
	__u8 has_steal;
	__u8 keeps_frequency;  /* reading it disturbs no CPU */
	__u8 traces_switch_in; /* sched_exit_tp; otherwise rseq_update serves */
};
