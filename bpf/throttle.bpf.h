/* SPDX-License-Identifier: MIT */
#pragma once

/*
 * CPU quotas. The kernel has no tracepoint for them, so whenever a wait begins, moves or ends, the
 * hooks look at what the queues above the thread say has happened since they were last looked at.
 */

#include "identity.bpf.h"

#define MAX_QUOTA_DEPTH 16
/* Of a queue that is new to us, only a throttling that began within the longest period is news. */
#define MAX_PERIOD_NS 1000000000

struct quota_state {
	__u64 throttled_time;
	bool throttled;
};

/* By the address of a cgroup's queue on a CPU. The daemon sizes it. */
struct {
	__uint(type, BPF_MAP_TYPE_LRU_HASH);
	__type(key, __u64);
	__type(value, struct quota_state);
} quotas SEC(".maps");

/* From Linux 6.18, a throttled queue's clock stops only once its threads have left it. */
static __always_inline bool clock_is_stopped(struct cfs_rq *queue)
{
	if (bpf_core_field_exists(queue->pelt_clock_throttled))
		// NOLINTNEXTLINE(clang-analyzer-core.uninitialized.Assign): inside libbpf's macro
		return BPF_CORE_READ_BITFIELD(queue, pelt_clock_throttled);
	return true;
}

/*
 * It names the cgroup itself, since a thread's queues change a moment apart from its description.
 * A global function, so that the verifier walks it once.
 */
__noinline int send_throttle(__u64 cgroup, __u64 cpu, __u64 age, __u64 ended_ago, __u32 workspace)
{
	struct throttle_note *throttle = bpf_map_lookup_elem(&workspaces, &workspace);

	_Static_assert(sizeof(*throttle) <= sizeof(struct thread_note), "it fits a workspace");
	if (!throttle)
		return false;
	throttle->note.time = bpf_ktime_get_boot_ns();
	throttle->note.value = age;
	throttle->note.cpu = cpu;
	throttle->note.kind = NOTE_THROTTLE;
	throttle->note.flags = 0;
	throttle->ended_ago = ended_ago;
	read_cgroup_path(&throttle->note, throttle->cgroup, THROTTLE_NOTE_FIXED_SIZE,
			 (void *)cgroup);
	return send_note(&throttle->note, workspace_size(&throttle->note), false);
}

/*
 * The kernel keeps these times on a clock that slows down with the CPU. Measured back from now, the
 * end is therefore never too early, and no throttled time falls to a neighbour.
 */
static __noinline void check_quota(struct cfs_rq *queue, enum workspace workspace)
{
	struct quota_state now = {};
	__u64 key = (__u64)queue, age, length, ended_ago;
	struct quota_state *then = bpf_map_lookup_elem(&quotas, &key);
	struct rq *cpu = queue->rq;

	now.throttled_time = queue->throttled_clock_pelt_time;
	now.throttled = queue->throttle_count > 0;
	if (then && !now.throttled && !then->throttled &&
	    then->throttled_time == now.throttled_time)
		return;

	age = cpu->clock_pelt - cpu->lost_idle_time - queue->throttled_clock_pelt;
	if ((__s64)age < 0 || (now.throttled && !clock_is_stopped(queue)))
		age = 0;
	length = then ? now.throttled_time - then->throttled_time : age;
	ended_ago = now.throttled ? THROTTLE_GOES_ON : length < age ? age - length : 0;

	if ((then || now.throttled || (now.throttled_time && age < MAX_PERIOD_NS)) &&
	    !send_throttle((__u64)BPF_CORE_READ(queue, tg, css.cgroup), cpu->cpu, age, ended_ago,
			   workspace))
		__sync_fetch_and_add(&lost_throttles, 1);
	else if (then)
		*then = now;
	else
		bpf_map_update_elem(&quotas, &key, &now, BPF_ANY);
}

/* A limit may be removed while its queue is throttled, and the end of that is still news. */
static __always_inline bool was_last_seen_throttled(struct cfs_rq *queue)
{
	__u64 key = (__u64)queue;
	const struct quota_state *then = bpf_map_lookup_elem(&quotas, &key);

	return then && then->throttled;
}

static __noinline void check_quotas_above(struct task_struct *task, enum workspace workspace)
{
	struct sched_entity *entity = &task->se;

	for (int depth = 0; entity && depth < MAX_QUOTA_DEPTH; depth++) {
		if (entity->cfs_rq->runtime_enabled || was_last_seen_throttled(entity->cfs_rq))
			check_quota(entity->cfs_rq, workspace);
		entity = entity->parent;
	}
}

/* Costs two loads, unless the thread's cgroup has been throttled on this CPU before. */
static __always_inline void check_throttling(struct task_struct *task, enum workspace workspace)
{
	struct cfs_rq *queue;

	if (!features.reads_quotas)
		return;
	queue = task->se.cfs_rq;
	if (unlikely(queue->throttle_count || queue->throttled_clock_pelt_time))
		check_quotas_above(task, workspace);
}
