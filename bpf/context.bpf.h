/* SPDX-License-Identifier: MIT */
#pragma once

/*
 * Whether this CPU is serving an interrupt, and which. That is read from the kernel's per-CPU
 * variables. Where BTF does not place those, the hooks at the end of this file keep track of it.
 */

#include "transport.bpf.h"

#define N_SOFTIRQS 10
#define TIMER_SOFTIRQ_NUMBER 1
#define NET_RX_SOFTIRQ_NUMBER 3

static __always_inline struct cpu_control *this_control(void)
{
	__u32 cpu = bpf_get_smp_processor_id();

	return bpf_map_lookup_elem(&controls, &cpu);
}

static __always_inline struct tracked_context tracked_context(void)
{
	struct cpu_control *control = this_control();

	return control ? control->context : (struct tracked_context){};
}

static __always_inline bool has_per_cpu(__s64 distance)
{
	return distance && bpf_core_field_exists(struct sched_entity, cfs_rq);
}

/* Per-CPU symbols need KALLSYMS_ALL, but the run queue is per-CPU too, and reachable. */
static __always_inline const void *per_cpu_address(struct task_struct *current, __s64 distance)
{
	struct cfs_rq *queue = FIELD(current, se.cfs_rq);

	return (char *)FIELD(queue, rq) + distance;
}

static __always_inline bool read_preempt_count(struct task_struct *current, __u32 *ret)
{
#ifdef __TARGET_ARCH_x86
	if (!has_per_cpu(features.preempt_count_distance))
		return false;
	*ret = read_word(per_cpu_address(current, features.preempt_count_distance));
	return true;
#else
	if (!bpf_core_field_exists(current->thread_info.preempt_count))
		return false;
	*ret = FIELD(current, thread_info.preempt_count);
	return true;
#endif
}

/* Whether this CPU is doing the current thread's work or an interrupt's. */
static __always_inline enum record_waker current_context(struct task_struct *current)
{
	__u32 count;

	if (features.tracks_context) {
		struct tracked_context tracked = tracked_context();

		count = (tracked.in_hard || tracked.in_hard_timer ? features.hardirq_mask : 0) |
			(tracked.soft ? SERVING_SOFTIRQ : 0);
	} else if (!read_preempt_count(current, &count)) {
		return RECORD_WAKER_UNKNOWN;
	}
	if (count & features.hardirq_mask)
		return RECORD_WAKER_HARDIRQ;
	/* With PREEMPT_RT a soft interrupt can be preempted, so the thread keeps that count. */
	if (bpf_core_field_exists(current->softirq_disable_cnt))
		count = FIELD(current, softirq_disable_cnt);
	if (count & SERVING_SOFTIRQ)
		return RECORD_WAKER_SOFTIRQ;
	/* A polling idle task runs the calls that would otherwise have interrupted it. */
	return FIELD(current, pid) ? RECORD_WAKER_THREAD : RECORD_WAKER_HARDIRQ;
}

/*
 * How many soft interrupts this CPU has begun, or 0 if that cannot be read. The timers' are left
 * out, since a tick during a send puts one ahead of the packet's.
 */
static __noinline __u32 count_softirqs(struct task_struct *current)
{
	__u32 counts[N_SOFTIRQS], sum = 0;

	if (features.tracks_context)
		return tracked_context().n_softirqs;
	if (!has_per_cpu(features.softirqs_distance) ||
	    bpf_probe_read_kernel(counts, sizeof(counts),
				  per_cpu_address(current, features.softirqs_distance)) < 0)
		return 0;
	for (int i = 0; i < N_SOFTIRQS; i++)
		sum += i == TIMER_SOFTIRQ_NUMBER ? 0 : counts[i];
	return sum;
}

static __noinline bool is_running_timer(struct task_struct *current, bool soft)
{
	if (features.tracks_context)
		return soft ? tracked_context().in_soft_timer : tracked_context().in_hard_timer;
	for (int i = 0; i < MAX_TIMER_BASES; i++) {
		__s64 distance = soft ? features.soft_timers[i] : features.hard_timers[i];

		if (!has_per_cpu(distance))
			break;
		if (read_word(per_cpu_address(current, distance)))
			return true;
	}
	return false;
}

/* In a soft interrupt that is not running one of this CPU's timers. */
static __always_inline bool is_receiving(struct task_struct *current, struct task_struct *sleeper)
{
	if (features.tracks_context)
		return tracked_context().soft == NET_RX_SOFTIRQ_NUMBER + 1;
	/* A kernel that has this may also be running another CPU's timers. */
	if (has_per_cpu(features.receiving_distance))
		return (__u8)read_word(per_cpu_address(current, features.receiving_distance));
	/* The other soft interrupts wake kernel threads, or tasks in D. */
	return features.soft_timers[0] && !(BPF_CORE_READ(sleeper, flags) & PF_KTHREAD) &&
	       // NOLINTNEXTLINE(clang-analyzer-core.uninitialized.Assign): inside libbpf's macro
	       !BPF_CORE_READ_BITFIELD_PROBED(sleeper, sched_contributes_to_load);
}

SEC("raw_tp")
int track_hard_entry(void *arguments)
{
	struct cpu_control *control = this_control();

	if (control)
		control->context.in_hard = true;
	return 0;
}

SEC("raw_tp")
int track_hard_exit(void *arguments)
{
	struct cpu_control *control = this_control();

	if (control)
		control->context.in_hard = false;
	return 0;
}

SEC("raw_tp")
int track_soft_entry(__u64 *arguments)
{
	struct cpu_control *control = this_control();

	if (control) {
		control->context.soft = arguments[0] + 1;
		control->context.n_softirqs += arguments[0] != TIMER_SOFTIRQ_NUMBER;
	}
	return 0;
}

SEC("raw_tp")
int track_soft_exit(void *arguments)
{
	struct cpu_control *control = this_control();

	if (control)
		control->context.soft = 0;
	return 0;
}

/* Some hypervisors' timer interrupts have no tracepoint. */
static __always_inline int track_timer(bool is_running)
{
	struct cpu_control *control = this_control();

	if (control && control->context.soft && !control->context.in_hard)
		control->context.in_soft_timer = is_running;
	else if (control)
		control->context.in_hard_timer = is_running;
	return 0;
}

SEC("raw_tp")
int track_timer_entry(void *arguments)
{
	return track_timer(true);
}

SEC("raw_tp")
int track_timer_exit(void *arguments)
{
	return track_timer(false);
}
