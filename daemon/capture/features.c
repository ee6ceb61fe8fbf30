/* SPDX-License-Identifier: MIT */

#include "daemon/capture/features.h"

#include <string.h>

#define HARDIRQ_BITS 0xfU

static const struct btf_type *find_type(const struct btf *btf, const char *name, __u32 kind)
{
	__s32 id = btf__find_by_name_kind(btf, name, kind);

	return id > 0 ? btf__type_by_id(btf, id) : NULL;
}

/* Returns -1 if there is no such variable. */
static __s64 per_cpu_offset(const struct btf *btf, const char *name)
{
	const struct btf_type *section = find_type(btf, ".data..percpu", BTF_KIND_DATASEC);

	for (int i = 0; section && i < btf_vlen(section); i++) {
		const struct btf_var_secinfo *place = btf_var_secinfos(section) + i;
		const struct btf_type *variable = btf__type_by_id(btf, place->type);

		if (strcmp(btf__name_by_offset(btf, variable->name_off), name) == 0)
			return place->offset;
	}
	return -1;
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

static __s64 preempt_count_distance(const struct btf *btf)
{
	__s64 run_queue = per_cpu_offset(btf, "runqueues");
	__s64 count = per_cpu_offset(btf, "__preempt_count");

	if (count < 0) {
		__s64 hot = per_cpu_offset(btf, "pcpu_hot");
		__s64 inside = member_offset(btf, find_type(btf, "pcpu_hot", BTF_KIND_STRUCT),
					     "preempt_count");

		count = hot >= 0 && inside >= 0 ? hot + inside : -1;
	}
	return run_queue >= 0 && count >= 0 ? count - run_queue : 0;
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
	return (struct kernel_features){
		.preempt_count_distance = preempt_count_distance(btf),
		.hardirq_mask = hardirq_mask(btf),
		.switch_has_state = switch_has_state(btf),
		.has_quotas = has_member(btf, "cfs_rq", "throttle_count"),
		.reads_quotas = has_member(btf, "cfs_rq", "throttled_clock_pelt_time") &&
				has_member(btf, "rq", "lost_idle_time"),
	};
}
