/* SPDX-License-Identifier: MIT */
#pragma once

/* Who or what is waking a task. All of this runs in the waker's context. */

#include "context.bpf.h"
#include "identity.bpf.h"
#include "sleep.bpf.h"
#include "stacks.bpf.h"

/* A packet for this host is delivered by the very next soft interrupt, within the sender's call. */
static __always_inline void note_sender(struct task_struct *current)
{
	struct cpu_control *control = this_control();

	if (control && current_context(current) == RECORD_WAKER_THREAD) {
		control->sender = FIELD(current, pid);
		control->sender_softirq = count_softirqs(current) + 1;
	}
}

static __always_inline bool is_delivering_for(struct task_struct *current)
{
	struct cpu_control *control = this_control();

	return control && control->sender && control->sender == FIELD(current, pid) &&
	       control->sender_softirq == count_softirqs(current);
}

/* What the current thread is writing to, which is all that tells a poll why it was woken. */
static __noinline enum sleep_kind channel_of(struct task_struct *current)
{
	struct call call = read_call(current);
	enum sleep_kind kind;

	if (call.class == CALL_CONNECT)
		return SLEEP_SOCKET;
	if (call.class != CALL_WRITE && call.class != CALL_READ)
		return SLEEP_UNKNOWN;
	kind = kind_of_file(current, call.arguments[0],
			    call.class == CALL_WRITE ? ROLE_SERVER : ROLE_UNKNOWN);
	/* Whoever watches a file, as with inotify, has not waited for the disk. */
	return kind == SLEEP_DISK ? SLEEP_UNKNOWN : kind;
}

/* What an interrupt has brought for the sleeper. */
static __always_inline enum sleep_kind device_of(struct task_struct *current,
						 struct task_struct *sleeper, bool soft)
{
	if (is_running_timer(current, soft))
		return SLEEP_TIMER;
	/* This comes first, since io_uring counts a wait for a packet as iowait too. */
	if (soft && is_receiving(current, sleeper))
		return SLEEP_SOCKET;
	// NOLINTNEXTLINE(clang-analyzer-core.uninitialized.Assign): inside libbpf's macro
	return BPF_CORE_READ_BITFIELD_PROBED(sleeper, in_iowait) ? SLEEP_DISK : SLEEP_UNKNOWN;
}

/* The body of the wakeup's record, without its CPU. */
static __always_inline __u64 find_waker(enum record_waker context, struct task_struct *task,
					__u32 tid, bool may_poll)
{
	struct task_struct *current = current_task();
	enum sleep_kind via = SLEEP_UNKNOWN;
	__u32 waker = 0;

	if (context == RECORD_WAKER_HARDIRQ || context == RECORD_WAKER_SOFTIRQ)
		via = device_of(current, task, context == RECORD_WAKER_SOFTIRQ);
	if (via == SLEEP_SOCKET && is_delivering_for(current))
		context = RECORD_WAKER_THREAD;
	if (context == RECORD_WAKER_THREAD) {
		waker = FIELD(current, pid);
		describe_if_new(current, waker);
		follow_release(tid);
		if (FIELD(current, flags) & PF_EXITING)
			via = via ?: SLEEP_CHILD;
		else if (may_poll)
			via = channel_of(current) ?: via;
	}
	return record_body(context | via << RECORD_VIA_SHIFT, tid, waker, 0);
}
