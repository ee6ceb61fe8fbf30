/* SPDX-License-Identifier: MIT */
#pragma once

/* Telling the daemon who a tid is, before any record mentions it. */

#include "cgroup.bpf.h"
#include "transport.bpf.h"

/*
 * A bit for each tid that the daemon knows. Death clears it, and so does a note that did not fit,
 * so that the thread is described again at next sight.
 */
__u64 described[(TID_MASK + 1) / 64] = {};

__u64 lost_descriptions = 0;
__u64 lost_process_moves = 0;

/* The daemon's PID namespace. */
__u64 daemon_namespace = 0;
__u32 daemon_level = 0;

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

#ifdef FOR_OLD_KERNELS
/*
 * These have no atomic operations on bits. Of two CPUs that change one byte at once, one may lose.
 * Then a thread is described twice, or a dead one is remembered until its tid is used again.
 */
static __always_inline volatile __u8 *described_byte(__u32 tid)
{
	return (__u8 *)described_word(tid) + tid % 64 / 8;
}

static __always_inline void mark_described(__u32 tid)
{
	*described_byte(tid) |= 1U << tid % 8;
}

static __always_inline void mark_undescribed(__u32 tid)
{
	*described_byte(tid) &= ~(1U << tid % 8);
}
#else
static __always_inline void mark_described(__u32 tid)
{
	__sync_fetch_and_or(described_word(tid), 1ULL << tid % 64);
}

static __always_inline void mark_undescribed(__u32 tid)
{
	__sync_fetch_and_and(described_word(tid), ~(1ULL << tid % 64));
}
#endif

/* What the thread is called at that depth of PID namespaces, which it must reach. */
static __always_inline struct upid *name_at_level(struct pid *pid, __u64 level)
{
	return (void *)((char *)pid->numbers + level * bpf_core_type_size(struct upid));
}

/* Its process's id in the daemon's PID namespace, or 0. */
static __always_inline __u32 visible_pid(struct task_struct *task)
{
	struct pid *leader = BPF_CORE_READ(task, group_leader, thread_pid);
	struct upid *name = name_at_level(leader, daemon_level);

	if (BPF_CORE_READ(leader, level) < daemon_level ||
	    (__u64)BPF_CORE_READ(name, ns) != daemon_namespace)
		return 0;
	return BPF_CORE_READ(name, nr);
}

/* By these, a program's events find their thread. */
static __always_inline void read_namespaced_ids(struct thread_note *thread,
						struct task_struct *task)
{
	struct pid *own = BPF_CORE_READ(task, thread_pid);
	struct upid *inner = name_at_level(own, BPF_CORE_READ(own, level));

	thread->inner_tid = BPF_CORE_READ(inner, nr);
	thread->visible_pid = visible_pid(task);
}

/* entered is as for task_cgroup(). */
static __noinline struct thread_note *draft_thread(struct task_struct *task, struct cgroup *entered,
						   __u32 workspace)
{
	struct thread_note *thread = bpf_map_lookup_elem(&workspaces, &workspace);
	struct task_struct *leader = FIELD(task, group_leader), *parent = FIELD(task, real_parent);
	struct cgroup *cgroup;

	if (!thread)
		return NULL;
	cgroup = task_cgroup(task, entered);
	thread->note.time = bpf_ktime_get_boot_ns();
	thread->note.value = cgroup_id(cgroup);
	thread->note.cpu = task_cpu(task);
	thread->note.kind = NOTE_THREAD;
	thread->note.priority = pack_priority(FIELD(task, prio));
	thread->note.flags = FIELD(task, flags) & PF_KTHREAD ? THREAD_NOTE_KERNEL : 0;
	thread->start_time = FIELD(task, start_boottime);
	thread->process_start_time = FIELD(leader, start_boottime);
	thread->tid = FIELD(task, pid);
	thread->pid = FIELD(task, tgid);
	thread->parent_pid = FIELD(parent, tgid);
	thread->sleep_kind = SLEEP_UNKNOWN;
	read_namespaced_ids(thread, task);
	bpf_probe_read_kernel_str(thread->name, COMM_SIZE, task->comm);
	bpf_probe_read_kernel_str(thread->process_name, COMM_SIZE, leader->comm);
	read_cgroup_path(&thread->note, thread->cgroup, THREAD_NOTE_FIXED_SIZE, cgroup);
	return thread;
}

static __always_inline __u64 workspace_size(const struct note *note)
{
	__u64 size = note->size;

	/* Keeps the compiler from checking one copy of the size and passing on another. */
	barrier_var(size);
	return size <= sizeof(struct thread_note) ? size : sizeof(struct thread_note);
}

static __always_inline bool send_thread(struct thread_note *thread)
{
	if (send_note(&thread->note, workspace_size(&thread->note), false)) {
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

	if (FIELD(task, pid) == 0)
		return;
	thread = draft_thread(task, NULL, workspace);
	if (thread)
		send_thread(thread);
}

/* The daemon sets the bit of tid 0, so that idle tasks need no test of their own. */
static __always_inline void describe_if_new(struct task_struct *task, __u32 tid)
{
	if (unlikely(!(*described_word(tid) >> tid % 64 & 1)))
		describe(task, WORKSPACE_INTERRUPTS_OFF);
}
