/* SPDX-License-Identifier: MIT */
#pragma once

/* A deadline task that has used up its runtime, and real-time throttling. */

#include "transport.bpf.h"

static __always_inline bool is_realtime_throttled(struct task_struct *task)
{
	struct rq *cpu;

	/* From Linux 6.12 only group scheduling has this. The rest shows in the switches. */
	if (!bpf_core_field_exists(struct rt_rq, rt_throttled) ||
	    !bpf_core_field_exists(task->se.cfs_rq))
		return false;
	cpu = task->se.cfs_rq->rq;
	return cpu->stop != task &&
	       (cpu->rt.rt_throttled ||
		(bpf_core_field_exists(task->rt.rt_rq) && task->rt.rt_rq->rt_throttled));
}

static __noinline void report_budget(struct task_struct *task, bool is_passed_over)
{
	struct budget_note budget = {};

	if (task->prio < 0) {
		__s64 left = task->dl.dl_timer._softexpires - (__s64)bpf_ktime_get_ns();

		// NOLINTNEXTLINE(clang-analyzer-core.uninitialized.Assign): inside libbpf's macro
		if (!BPF_CORE_READ_BITFIELD_PROBED(task, dl.dl_throttled) || left <= 0)
			return;
		budget.note.value = left;
	} else if (!is_passed_over && !is_realtime_throttled(task)) {
		return;
	}
	budget.note.time = bpf_ktime_get_boot_ns();
	budget.note.size = sizeof(budget);
	budget.note.cpu = task_cpu(task);
	budget.note.kind = NOTE_BUDGET;
	budget.tid = task->pid;
	if (!send_note(&budget.note, sizeof(budget), false))
		__sync_fetch_and_add(&lost_throttles, 1);
}

/* For a task whose wait has just begun. next is the one that takes its CPU, or NULL. */
static __always_inline void check_budget(struct task_struct *task, struct task_struct *next)
{
	if (unlikely(task->prio < MAX_RT_PRIO))
		report_budget(task, next && next->prio >= MAX_RT_PRIO);
}
