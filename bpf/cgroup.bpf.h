/* SPDX-License-Identifier: MIT */
#pragma once

/* A thread's cgroup. It is read here because it may be gone, or out of the daemon's view, later. */

#include "task.bpf.h"

#define MAX_HIERARCHIES 20
#define HIERARCHY_SHIFT 56
#define TEXT_SYSTEMD 0x646d6574737973 /* with its NUL, as a little-endian word */

static __always_inline struct cgroup_root *root_of(struct cgroup *cgroup)
{
	return READ_FIELD(cgroup, root);
}

static __always_inline bool is_v1_with_cpu(struct cgroup_root *root)
{
	return READ_FIELD(root, hierarchy_id) != 0 &&
	       bpf_core_enum_value_exists(enum cgroup_subsys_id, cpu_cgrp_id) &&
	       READ_FIELD(root, subsys_mask) >>
			       bpf_core_enum_value(enum cgroup_subsys_id, cpu_cgrp_id) &
		       1;
}

/* A global function, so that the verifier walks its loop once. It takes only numbers. */
__noinline __u64 find_v1_cgroup(__u64 links, __u64 with_cpu)
{
	__u64 at = links;

	for (int i = 0; i < MAX_HIERARCHIES && (at = read_word((void *)at)) != links; i++) {
		struct cgrp_cset_link *link =
			(void *)(at - bpf_core_field_offset(struct cgrp_cset_link, cgrp_link));
		struct cgroup *cgroup = BPF_CORE_READ(link, cgrp);
		struct cgroup_root *root = BPF_CORE_READ(cgroup, root);

		if (with_cpu ? is_v1_with_cpu(root) : read_word(root->name) == TEXT_SYSTEMD)
			return (__u64)cgroup;
	}
	return 0;
}

/* Whether the second has the first's path or one below it, in its own hierarchy. Also global. */
__noinline int is_within(__u64 outer_address, __u64 inner_address)
{
	struct cgroup *outer = (void *)outer_address, *inner = (void *)inner_address;
	int level = BPF_CORE_READ(outer, level);

	for (int i = 0; i < CGROUP_MAX_DEPTH && BPF_CORE_READ(inner, level) > level; i++)
		inner = BPF_CORE_READ(inner, self.parent, cgroup);
	return level == 0 || (BPF_CORE_READ(inner, level) == level &&
			      BPF_CORE_READ(inner, kn, hash) == BPF_CORE_READ(outer, kn, hash));
}

/* A task that is exiting is left behind when its process moves. */
static __always_inline struct cgroup *after_move(struct cgroup *cgroup, struct cgroup *entered)
{
	return entered && cgroup && root_of(cgroup) == root_of(entered) ? entered : cgroup;
}

/*
 * That of the cpu controller, if that is on cgroup v1; and otherwise that of v2, or else systemd's.
 * systemd leaves a unit that needs no controller further up in the controller's hierarchy, among
 * others, and then its own tells more. entered is where the process has just been moved, or NULL.
 */
static __noinline struct cgroup *task_cgroup(struct task_struct *task, struct cgroup *entered)
{
	struct css_set *set = BPF_CORE_READ(task, cgroups);
	struct cgroup *unit = after_move(BPF_CORE_READ(set, dfl_cgrp), entered), *cpu;
	__u64 links = (__u64)&set->cgrp_links;

	if (!READ_FIELD(unit, self.parent))
		unit = after_move((void *)find_v1_cgroup(links, false), entered) ?: unit;
	cpu = after_move((void *)find_v1_cgroup(links, true), entered);
	return cpu && !is_within((__u64)cpu, (__u64)unit) ? cpu : unit;
}

/* Each hierarchy counts its cgroups from 1. That of v2 is number 0. */
static __always_inline __u64 cgroup_id(struct cgroup *cgroup)
{
	struct kernfs_node *node = READ_FIELD(cgroup, kn);
	struct cgroup_root *root = root_of(cgroup);

	return READ_FIELD(node, id) ^ (__u64)READ_FIELD(root, hierarchy_id) << HIERARCHY_SHIFT;
}

/* Into the note's last field, which is path. */
static __always_inline void read_cgroup_path(struct note *note, char *path, __u16 fixed_size,
					     struct cgroup *cgroup)
{
	/* In the map, the length is opaque to the verifier, which spares it a state per value. */
	volatile __u16 *size = &note->size;

	*size = fixed_size;
	for (int depth = 0; depth < CGROUP_MAX_DEPTH; depth++) {
		struct cgroup_subsys_state *parent = READ_FIELD(cgroup, self.parent);
		struct kernfs_node *node = READ_FIELD(cgroup, kn);
		__u64 used = *size - fixed_size;
		long length;

		if (!parent)
			return;
		barrier_var(used); /* so that the value that is checked is the one that is used */
		if (used >= CGROUP_PATH_SIZE)
			break;
		length = bpf_probe_read_kernel_str(path + used, CGROUP_NAME_SIZE,
						   READ_FIELD(node, name));
		if (length <= 0)
			break;
		*size += length;
		cgroup = READ_FIELD(parent, cgroup);
	}
	if (READ_FIELD(cgroup, self.parent))
		note->flags |= NOTE_PATH_CUT;
}
