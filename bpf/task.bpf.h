/* SPDX-License-Identifier: MIT */
#pragma once

/* Reading a task's scheduling facts, on any kernel. */

#include <linux/bpf.h>

#include <bpf/bpf_core_read.h>
#include <bpf/bpf_helpers.h>

#include "kernel.h"
#include "records.h"

#define likely(condition) __builtin_expect(!!(condition), 1)
#define unlikely(condition) __builtin_expect(!!(condition), 0)

const volatile struct kernel_features features;

/*
 * A cast and a load are much cheaper than the helper. A kernel without the cast refuses any program
 * that names it, so the programs are built both ways. Either gives 0 for a bad address.
 */
#ifdef WITH_CASTS
extern void *bpf_rdonly_cast(const void *object, __u32 btf_id) __ksym;

static __always_inline __u64 read_word(const void *address)
{
	return ((struct range *)bpf_rdonly_cast(address, bpf_core_type_id_kernel(struct range)))
		->start;
}
#else
static __always_inline __u64 read_word(const void *address)
{
	__u64 word;

	bpf_probe_read_kernel(&word, sizeof(word), address);
	return word;
}
#endif

/* Through a pointer that the verifier knows nothing of. Both architectures are little-endian. */
#define READ_FIELD(pointer, field) ((typeof((pointer)->field))read_word(&(pointer)->field))

/*
 * Before Linux 5.11 the verifier knows nothing of the current task, so the third build reads it
 * through the helper. FIELD() is for any pointer that may come from current_task().
 */
#ifdef FOR_OLD_KERNELS
#define FIELD(pointer, field) READ_FIELD(pointer, field)
#define current_task() ((struct task_struct *)bpf_get_current_task())
#else
#define FIELD(pointer, field) ((pointer)->field)
#define current_task() bpf_get_current_task_btf()
#endif

#define TID_SLOTS 65536

/* A thread's place in an array of TID_SLOTS words, which it may have to share with others. */
static __always_inline __u64 tid_slot(__u32 tid)
{
	/* Threads with neighbouring tids tend to run together, so keep them a cache line apart. */
	__u64 slot = tid << 3 | (tid >> 13 & 7);

	/* Older verifiers lose track of the bounds unless the mask comes last. */
	barrier_var(slot);
	return slot % TID_SLOTS;
}

static __always_inline __u32 task_state(struct task_struct *task)
{
	if (bpf_core_field_exists(task->__state))
		return task->__state;
	return ((struct task_struct___old *)task)->state;
}

static __always_inline __u32 task_cpu(struct task_struct *task)
{
	if (bpf_core_field_exists(task->thread_info.cpu))
		return FIELD(task, thread_info.cpu);
	return FIELD((struct task_struct___old *)task, cpu);
}

static __always_inline enum record_state sleeping_state(struct task_struct *task, __u32 state)
{
	if (state & TASK_INTERRUPTIBLE)
		return RECORD_STATE_SLEEPING;
	if (state & TASK_DEAD)
		return task->exit_state & EXIT_ZOMBIE ? RECORD_STATE_ZOMBIE : RECORD_STATE_DEAD;
	if (state & TASK_PARKED)
		return RECORD_STATE_PARKED;
	if (state & TASK_TRACED)
		return RECORD_STATE_TRACED;
	if (state & TASK_STOPPED)
		return RECORD_STATE_STOPPED;
	if (state & TASK_NOLOAD)
		return RECORD_STATE_IDLE;
	/* The kernel shows frozen threads, and those waiting for an RT lock, as D too. */
	return RECORD_STATE_UNINTERRUPTIBLE;
}

static __always_inline bool record_state_is_asleep(enum record_state state)
{
	return state != RECORD_STATE_RUNNABLE && state != RECORD_STATE_PREEMPTED &&
	       state != RECORD_STATE_ZOMBIE && state != RECORD_STATE_DEAD;
}

/* arguments are those of sched_switch: preempt, prev, next and, where it exists, prev_state. */
static __always_inline enum record_state outgoing_state(__u64 *arguments, struct task_struct *prev)
{
	__u32 state;

	/* A preempted thread may already have set the state it means to sleep in. */
	if ((bool)arguments[0])
		return RECORD_STATE_PREEMPTED;

	/* A pending signal cancels the sleep, which the argument misses on many kernels. */
	state = task_state(prev);
	if (state == TASK_RUNNING)
		return RECORD_STATE_RUNNABLE;

	/* A waker on another CPU can overwrite the field, but not the argument. */
	if (features.switch_has_state)
		state = arguments[3];
	// NOLINTNEXTLINE(clang-analyzer-core.uninitialized.Assign): inside libbpf's macro
	else if (state == TASK_WAKING && !BPF_CORE_READ_BITFIELD(prev, sched_contributes_to_load))
		state = TASK_INTERRUPTIBLE;

	return sleeping_state(prev, state);
}
