/* SPDX-License-Identifier: MIT */
#pragma once

/*
 * CPU quotas. The kernel has no tracepoint for them, so whenever a wait begins, moves or ends, the
 * hooks look at what the queues above the thread say has happened since they were last looked at.
 */

#include "transport.bpf.h"

#define MAX_QUOTA_DEPTH 16
/* Of a queue that is new to us, only a throttling that began within the longest period is news. */
#define MAX_PERIOD_NS 1000000000

struct quota_state {
	__u64 throttled_time;
	bool throttled;
};

__u64 lost_throttles;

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
 * The kernel keeps these times on a clock that slows down with the CPU. Measured back from now, the
 * end is therefore never too early, and no throttled time falls to a neighbour.
 */
static __noinline void check_quota(struct cfs_rq *queue, __u32 tid)
{
	struct quota_state now = {};
	__u64 key = (__u64)queue, age, length;
	struct quota_state *then = bpf_map_lookup_elem(&quotas, &key);
	struct throttle_note throttle = {};
	struct cgroup *cgroup = queue->tg->css.cgroup;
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
	throttle.note.time = bpf_ktime_get_boot_ns();
	throttle.note.value = age;
	throttle.note.size = sizeof(throttle);
	throttle.note.cpu = cpu->cpu;
	throttle.note.kind = NOTE_THROTTLE;
	throttle.note.flags = now.throttled;
	throttle.ended_ago = length < age ? age - length : 0;
	throttle.tid = tid;
	/* Under cgroup v1, the best that can be said is that it was the thread's own. */
	throttle.level = cgroup->root->hierarchy_id == 0 ? cgroup->level : CGROUP_MAX_DEPTH;

	if ((then || now.throttled || (now.throttled_time && age < MAX_PERIOD_NS)) &&
	    !send_note(&throttle.note, sizeof(throttle), false))
		__sync_fetch_and_add(&lost_throttles, 1);
	else if (then)
		*then = now;
	else
		bpf_map_update_elem(&quotas, &key, &now, BPF_ANY);
}

static __noinline void check_quotas_above(struct task_struct *task)
{
	struct sched_entity *entity = &task->se;

	for (int depth = 0; entity && depth < MAX_QUOTA_DEPTH; depth++) {
		if (entity->cfs_rq->runtime_enabled)
			check_quota(entity->cfs_rq, task->pid);
		entity = entity->parent;
	}
}

/* Costs two loads, unless the thread's cgroup has been throttled on this CPU before. */
static __always_inline void check_throttling(struct task_struct *task)
{
	struct cfs_rq *queue;

	if (!features.reads_quotas)
		return;
	queue = task->se.cfs_rq;
	if (unlikely(queue->throttle_count || queue->throttled_clock_pelt_time))
		check_quotas_above(task);
}
