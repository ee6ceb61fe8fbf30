/* SPDX-License-Identifier: MIT */

#include "daemon/capture/features.h"

#include <bpf/bpf.h>
#include <string.h>

#include "base/error.h"
#include "base/macros.h"

#define HARDIRQ_BITS 0xfU
#define HRTIMER_CLOCKS 4 /* each has a base for hard interrupts, and after those one for soft */

static const struct btf_type *find_type(const struct btf *btf, const char *name, __u32 kind)
{
	__s32 id = btf__find_by_name_kind(btf, name, kind);

	return id > 0 ? btf__type_by_id(btf, id) : NULL;
}

static const struct btf_var_secinfo *find_per_cpu(const struct btf *btf, const char *name)
{
	const struct btf_type *section = find_type(btf, ".data..percpu", BTF_KIND_DATASEC);

	for (int i = 0; section && i < btf_vlen(section); i++) {
		const struct btf_var_secinfo *place = btf_var_secinfos(section) + i;
		const struct btf_type *variable = btf__type_by_id(btf, place->type);

		if (strcmp(btf__name_by_offset(btf, variable->name_off), name) == 0)
			return place;
	}
	return NULL;
}

/* Returns -1 if there is no such variable. */
static __s64 per_cpu_offset(const struct btf *btf, const char *name)
{
	const struct btf_var_secinfo *place = find_per_cpu(btf, name);

	return place ? (__s64)place->offset : -1;
}

/* Looks inside anonymous members too. Returns -1 if there is no such member. */
// NOLINTNEXTLINE(misc-no-recursion): as deep as the kernel nests its structures
static __s64 member_offset(const struct btf *btf, const struct btf_type *type, const char *name)
{
	for (int i = 0; type && btf_is_composite(type) && i < btf_vlen(type); i++) {
		const struct btf_member *member = btf_members(type) + i;
		const char *member_name = btf__name_by_offset(btf, member->name_off);
		__s64 offset = btf_member_bit_offset(type, i) / 8, inner;

		if (strcmp(member_name, name) == 0)
			return offset;
		inner = *member_name ? -1
				     : member_offset(btf, btf__type_by_id(btf, member->type), name);
		if (inner >= 0)
			return offset + inner;
	}
	return -1;
}

/* From a CPU's run queue to a member of a per-CPU variable of that type. 0 if it is unknown. */
static __s64 distance_to(const struct btf *btf, const char *variable, const char *type,
			 const char *member)
{
	__s64 run_queue = per_cpu_offset(btf, "runqueues"), start = per_cpu_offset(btf, variable);
	__s64 inside = type ? member_offset(btf, find_type(btf, type, BTF_KIND_STRUCT), member) : 0;

	return run_queue >= 0 && start >= 0 && inside >= 0 ? start + inside - run_queue : 0;
}

/* Each base of timers points to the one that it is running. */
static void find_timers(const struct btf *btf, struct kernel_features *features)
{
	const struct btf_type *clock = find_type(btf, "hrtimer_clock_base", BTF_KIND_STRUCT);
	const struct btf_type *wheel = find_type(btf, "timer_base", BTF_KIND_STRUCT);
	__s64 clocks = distance_to(btf, "hrtimer_bases", "hrtimer_cpu_base", "clock_base");
	__s64 wheels = distance_to(btf, "timer_bases", "timer_base", "running_timer");
	__s64 running = member_offset(btf, clock, "running");
	size_t count = 0;

	if (!clocks || !wheels || running < 0)
		return;
	for (__s64 at = 0; at < find_per_cpu(btf, "timer_bases")->size &&
			   count < MAX_TIMER_BASES - HRTIMER_CLOCKS;
	     at += wheel->size)
		features->soft_timers[count++] = wheels + at;
	for (__s64 i = 0; i < HRTIMER_CLOCKS; i++) {
		features->hard_timers[i] = clocks + running + i * clock->size;
		features->soft_timers[count++] =
			clocks + running + (HRTIMER_CLOCKS + i) * clock->size;
	}
}

static __u32 hardirq_mask(const struct btf *btf)
{
	/* Kernels that count nested disabling of interrupts keep that in bits 16 to 23. */
	bool counts_disabling = per_cpu_offset(btf, "local_interrupt_disable_state") >= 0 ||
				find_type(btf, "_local_interrupt_disable", BTF_KIND_FUNC);

	return HARDIRQ_BITS << (counts_disabling ? 24 : 16);
}

static bool switch_has_state(const struct btf *btf)
{
	const struct btf_type *type = find_type(btf, "btf_trace_sched_switch", BTF_KIND_TYPEDEF);

	while (type && !btf_is_func_proto(type))
		type = btf_is_typedef(type) || btf_is_ptr(type) ? btf__type_by_id(btf, type->type)
								: NULL;
	/* The hook's own data, preempt, prev, next, and then the state. */
	return type && btf_vlen(type) >= 5;
}

static bool has_member(const struct btf *btf, const char *type, const char *member)
{
	return member_offset(btf, find_type(btf, type, BTF_KIND_STRUCT), member) >= 0;
}

struct kernel_features kernel_features_probe(const struct btf *btf)
{
	struct kernel_features features = {
		.preempt_count_distance =
			distance_to(btf, "__preempt_count", NULL, NULL)
				?: distance_to(btf, "pcpu_hot", "pcpu_hot", "preempt_count"),
		.softirqs_distance = distance_to(btf, "kstat", "kernel_stat", "softirqs"),
		.receiving_distance =
			distance_to(btf, "softnet_data", "softnet_data", "in_net_rx_action"),
		.traces_queueing =
			find_type(btf, "btf_trace_csd_queue_cpu", BTF_KIND_TYPEDEF) != NULL,
		.hardirq_mask = hardirq_mask(btf),
		.switch_has_state = switch_has_state(btf),
		.has_quotas = has_member(btf, "cfs_rq", "throttle_count"),
		.reads_quotas = has_member(btf, "cfs_rq", "throttled_clock_pelt_time") &&
				has_member(btf, "rq", "lost_idle_time"),
		.has_steal = has_member(btf, "rq", "prev_steal_time") &&
			     has_member(btf, "sched_entity", "cfs_rq"),
		.keeps_frequency = true,
		.tick_distance =
			has_member(btf, "sched_entity", "cfs_rq")
				? distance_to(btf, "tick_cpu_sched", "tick_sched", "sched_timer")
				: 0,
		.traces_switch_in =
			find_type(btf, "btf_trace_sched_exit_tp", BTF_KIND_TYPEDEF) != NULL,
	};

#ifdef __x86_64__
	features.tracks_context = !features.preempt_count_distance;
	/* Before Linux 5.19, reading it interrupts the CPU, and then sleeps. */
	features.keeps_frequency = per_cpu_offset(btf, "cpu_samples") >= 0;
#endif
	find_timers(btf, &features);
	return features;
}

enum build kernel_build(const struct btf *btf, bool has_atomics)
{
	const struct btf_type *helpers = find_type(btf, "bpf_func_id", BTF_KIND_ENUM);

	/* The helpers are numbered without holes. */
	if (!has_atomics || (helpers && btf_vlen(helpers) - 1 <= BPF_FUNC_task_pt_regs))
		return BUILD_FOR_OLD_KERNELS;
	return find_type(btf, "bpf_rdonly_cast", BTF_KIND_FUNC) ? BUILD_WITH_CASTS : BUILD_PLAIN;
}

bool kernel_has_atomics(void)
{
	/* word = 0; r0 = 0; atomic word |= r0; return */
	static const struct bpf_insn program[] = {
		{BPF_ST | BPF_MEM | BPF_DW, BPF_REG_10, .off = -8},
		{BPF_ALU64 | BPF_MOV, BPF_REG_0},
		{BPF_STX | BPF_ATOMIC | BPF_DW, BPF_REG_10, BPF_REG_0, -8, BPF_OR},
		{BPF_JMP | BPF_EXIT},
	};
	CLEANUP(close)
	int fd = bpf_prog_load(BPF_PROG_TYPE_RAW_TRACEPOINT, NULL, "Dual MIT/GPL", program,
			       ELEMENTS(program), NULL);

	return fd >= 0 || fd == -EPERM;
}

static const struct btf_type *type_of_member(const struct btf *btf, const char *type,
					     const char *name)
{
	const struct btf_type *owner = find_type(btf, type, BTF_KIND_STRUCT);

	for (int i = 0; owner && i < btf_vlen(owner); i++)
		if (strcmp(btf__name_by_offset(btf, btf_members(owner)[i].name_off), name) == 0)
			return btf__type_by_id(btf,
					       btf__resolve_type(btf, btf_members(owner)[i].type));
	return NULL;
}

/* With PREEMPT_RT, a spinlock_t wraps a sleeping lock named "lock", and a raw one does not. */
int kernel_check_safety(const struct btf *btf)
{
	return member_offset(btf, type_of_member(btf, "bpf_ringbuf", "spinlock"), "lock") >= 0
		       ? ERROR_SLEEPING_RING_LOCK
		       : 0;
}

int kernel_find_missing(const struct btf *btf)
{
	if (!find_type(btf, "bpf_ringbuf", BTF_KIND_STRUCT))
		return ERROR_NO_RING_BUFFER;
	return find_type(btf, "bpf_raw_tp_test_run_info", BTF_KIND_STRUCT) ||
			       find_type(btf, "bpf_prog_test_run_raw_tp", BTF_KIND_FUNC)
		       ? 0
		       : ERROR_NO_RUN_ON_CPU;
}
