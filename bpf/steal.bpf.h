/* SPDX-License-Identifier: MIT */
#pragma once

/* The time for which a hypervisor keeps a CPU from the kernel, which counts it at each tick. */

#include "transport.bpf.h"

#define MIN_STEAL_NS 1000000

struct steal_account {
	__u64 told, epoch;
};

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, struct steal_account);
} steal_accounts SEC(".maps");

/* The daemon raises it at each attach, so that what was stolen before is not told. */
__u64 steal_epoch = 0;

SEC("raw_tp/hrtimer_expire_exit")
int on_timer_for_steal(void *context)
{
	struct steal_account *account = bpf_map_lookup_elem(&steal_accounts, &(__u32){0});
	struct cfs_rq *queue = FIELD(current_task(), se.cfs_rq);
	struct rq *cpu = FIELD(queue, rq);
	__u64 total = FIELD(cpu, prev_steal_time);
	struct note note = {};

	if (!account || (account->epoch == steal_epoch && total - account->told < MIN_STEAL_NS))
		return 0;
	/* The count may start again when a CPU comes back. */
	if (account->epoch == steal_epoch && total > account->told) {
		note.time = bpf_ktime_get_boot_ns();
		note.value = total - account->told;
		note.size = sizeof(note);
		note.cpu = bpf_get_smp_processor_id();
		note.kind = NOTE_STEAL;
		if (!send_note(&note, sizeof(note), false))
			return 0;
	}
	*account = (struct steal_account){total, steal_epoch};
	return 0;
}
