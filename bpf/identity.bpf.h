/* SPDX-License-Identifier: MIT */
#pragma once

/* Telling the daemon who a tid is, before any record mentions it. */

#include "transport.bpf.h"

/*
 * A bit for each tid that the daemon knows. Death clears it, and so does a note that did not fit,
 * so that the thread is described again at next sight.
 */
__u64 described[(TID_MASK + 1) / 64];

__u64 lost_descriptions;
__u64 lost_process_moves;

/* The daemon's PID namespace. */
__u64 daemon_namespace;
__u32 daemon_level;

/* Hooks that can interrupt each other build their notes in different places. */
enum workspace {
	WORKSPACE_INTERRUPTS_OFF,
	WORKSPACE_RENAME,
	WORKSPACE_CGROUP,
	WORKSPACE_SURVEY,
	N_WORKSPACES,
};

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, N_WORKSPACES);
	__type(key, __u32);
	__type(value, struct thread_note);
} workspaces SEC(".maps");

static __always_inline __u64 *described_word(__u32 tid)
{
	return &described[(tid & TID_MASK) / 64];
}

static __always_inline void mark_described(__u32 tid)
{
	__sync_fetch_and_or(described_word(tid), 1ULL << tid % 64);
}

static __always_inline void mark_undescribed(__u32 tid)
{
	__sync_fetch_and_and(described_word(tid), ~(1ULL << tid % 64));
}

/* The path is read here because the cgroup may be gone, or out of the daemon's view, later. */
static __always_inline void read_cgroup_path(struct thread_note *thread, struct cgroup *cgroup)
{
	/* In the map, the length is opaque to the verifier, which spares it a state per value. */
	volatile __u16 *size = &thread->note.size;

	*size = THREAD_NOTE_FIXED_SIZE;
	for (int depth = 0; depth < CGROUP_MAX_DEPTH; depth++) {
		struct cgroup_subsys_state *parent = cgroup->self.parent;
		__u64 used = *size - THREAD_NOTE_FIXED_SIZE;
		long length;

		if (!parent)
			return;
		if (used >= CGROUP_PATH_SIZE)
			break;
		length = bpf_probe_read_kernel_str(thread->cgroup + used, CGROUP_NAME_SIZE,
						   cgroup->kn->name);
		if (length <= 0)
			break;
		*size += length;
		cgroup = parent->cgroup;
	}
	if (cgroup->self.parent)
		thread->note.flags |= THREAD_NOTE_PATH_CUT;
}

/* What the thread is called at that depth of PID namespaces, which it must reach. */
static __always_inline struct upid *name_at_level(struct pid *pid, __u64 level)
{
	return (void *)((char *)pid->numbers + level * bpf_core_type_size(struct upid));
}

/* By these, a program's events find their thread. */
static __always_inline void read_namespaced_ids(struct thread_note *thread,
						struct task_struct *task)
{
	struct pid *own = BPF_CORE_READ(task, thread_pid);
	struct pid *leader = BPF_CORE_READ(task, group_leader, thread_pid);
	__u32 level = BPF_CORE_READ(own, level);
	struct upid *inner = name_at_level(own, level),
		    *outer = name_at_level(leader, daemon_level);

	thread->inner_tid = BPF_CORE_READ(inner, nr);
	thread->visible_pid = BPF_CORE_READ(outer, nr);
	if (level < daemon_level || (__u64)BPF_CORE_READ(outer, ns) != daemon_namespace)
		thread->visible_pid = 0;
}

static __noinline struct thread_note *draft_thread(struct task_struct *task, struct cgroup *cgroup,
						   __u32 workspace)
{
	struct thread_note *thread = bpf_map_lookup_elem(&workspaces, &workspace);
	struct task_struct *leader = task->group_leader;

	if (!thread)
		return NULL;
	thread->note.time = bpf_ktime_get_boot_ns();
	thread->note.value = cgroup->kn->id;
	thread->note.cpu = task_cpu(task);
	thread->note.kind = NOTE_THREAD;
	thread->note.priority = pack_priority(task->prio);
	thread->note.flags = task->flags & PF_KTHREAD ? THREAD_NOTE_KERNEL : 0;
	thread->start_time = task->start_boottime;
	thread->process_start_time = leader->start_boottime;
	thread->tid = task->pid;
	thread->pid = task->tgid;
	thread->parent_pid = task->real_parent->tgid;
	thread->sleep_kind = SLEEP_UNKNOWN;
	read_namespaced_ids(thread, task);
	bpf_probe_read_kernel_str(thread->name, COMM_SIZE, task->comm);
	bpf_probe_read_kernel_str(thread->process_name, COMM_SIZE, leader->comm);
	read_cgroup_path(thread, cgroup);
	return thread;
}

static __always_inline __u64 thread_note_size(const struct thread_note *thread)
{
	__u64 size = thread->note.size;

	/* Keeps the compiler from checking one copy of the size and passing on another. */
	barrier_var(size);
	return size <= sizeof(*thread) ? size : sizeof(*thread);
}

static __always_inline bool send_thread(struct thread_note *thread)
{
	if (send_note(&thread->note, thread_note_size(thread), false)) {
		mark_described(thread->tid);
		return true;
	}
	mark_undescribed(thread->tid);
	__sync_fetch_and_add(&lost_descriptions, 1);
	return false;
}

static __noinline void describe(struct task_struct *task, enum workspace workspace)
{
	struct thread_note *thread;

	if (task->pid == 0)
		return;
	thread = draft_thread(task, task->cgroups->dfl_cgrp, workspace);
	if (thread)
		send_thread(thread);
}

/* The daemon sets the bit of tid 0, so that idle tasks need no test of their own. */
static __always_inline void describe_if_new(struct task_struct *task, __u32 tid)
{
	if (unlikely(!(*described_word(tid) >> tid % 64 & 1)))
		describe(task, WORKSPACE_INTERRUPTS_OFF);
}
