/* SPDX-License-Identifier: MIT */

#include "daemon/capture/stack-hooks.h"

#include <bpf/bpf.h>

#include "base/clock.h"
#include "base/macros.h"
#include "bpf/records.h"
#include "bpf/sched.skel.h"

void stack_hooks_choose(struct stack_hooks *hooks, bool has_stacks)
{
	const __typeof__(hooks->skeleton->progs) *programs = &hooks->skeleton->progs;
	struct bpf_program *const for_users[] = {programs->on_resuming, programs->on_tick,
						 programs->on_new_subject};

	bpf_program__set_autoload(programs->name_address, has_stacks);
	for (size_t i = 0; i < ELEMENTS(for_users); i++)
		bpf_program__set_autoload(for_users[i],
					  has_stacks &&
						  hooks->skeleton->rodata->features.tick_distance);
}

int stack_hooks_check(const struct stack_hooks *hooks)
{
	return bpf_program__autoload(hooks->skeleton->progs.on_tick) ? 0 : ERROR_NO_USER_STACKS;
}

int stack_hooks_create_ring(uint32_t size)
{
	return bpf_map_create(BPF_MAP_TYPE_RINGBUF, "tracerd_stacks", 0, 0, size, NULL);
}

int stack_hooks_attach(struct stack_hooks *hooks, int ring_fd, uint32_t ring_size)
{
	struct sched_bpf *skeleton = hooks->skeleton;
	const struct hook list[] = {
		{skeleton->progs.on_new_subject},
		{skeleton->progs.on_resuming,
		 skeleton->rodata->features.traces_switch_in ? "sched_exit_tp" : "rseq_update"},
		{skeleton->progs.on_tick, "hrtimer_expire_exit"},
	};
	int r;

	memset(skeleton->bss->known_images, 0, sizeof(skeleton->bss->known_images));
	skeleton->bss->stack_request.ring_size = ring_size;
	r = bpf_map_update_elem(bpf_map__fd(skeleton->maps.stack_copies), &(uint32_t){0}, &ring_fd,
				BPF_ANY)
		    ?: hooks_attach(list, ELEMENTS(list), &hooks->links);
	if (r < 0)
		stack_hooks_detach(hooks);
	return r;
}

void stack_hooks_detach(struct stack_hooks *hooks)
{
	hooks->skeleton->bss->stack_request.ring_size = 0;
	hooks_detach(&hooks->links);
	bpf_map_delete_elem(bpf_map__fd(hooks->skeleton->maps.stack_copies), &(uint32_t){0});
}

void stack_hooks_request(struct stack_hooks *hooks, bool is_on, bool for_all, unsigned rate)
{
	volatile struct stack_request *request = &hooks->skeleton->bss->stack_request;
	struct timespec tick;
	uint64_t period;

	clock_getres(CLOCK_MONOTONIC_COARSE, &tick);
	period = MAX(NS_PER_SEC / rate, timespec_ns(tick));
	request->period_us = period / NS_PER_US;
	request->tick_share = FULL_SHARE * timespec_ns(tick) / period;
	request->is_for_all = for_all;
	request->is_on = is_on;
}

void stack_hooks_set_subject(struct stack_hooks *hooks, uint32_t tid, bool is_subject)
{
	__u64 *word = &hooks->skeleton->bss->stack_subjects[(tid & TID_MASK) / 64];

	if (is_subject)
		__atomic_fetch_or(word, 1ULL << tid % 64, __ATOMIC_RELAXED);
	else
		__atomic_fetch_and(word, ~(1ULL << tid % 64), __ATOMIC_RELAXED);
}

uint64_t stack_hooks_skipped(const struct stack_hooks *hooks)
{
	int n_cpus = libbpf_num_possible_cpus();
	CLEANUP(free) struct stack_account *accounts = calloc(MAX(n_cpus, 1), sizeof(*accounts));
	uint64_t total = 0;

	if (n_cpus > 0 && accounts &&
	    bpf_map_lookup_elem(bpf_map__fd(hooks->skeleton->maps.stack_accounts), &(uint32_t){0},
				accounts) == 0)
		for (int i = 0; i < n_cpus; i++)
			total += accounts[i].skipped;
	return total;
}

const char *stack_hooks_name(void *hooks, uint64_t address)
{
	struct sched_bpf *skeleton = ((struct stack_hooks *)hooks)->skeleton;
	LIBBPF_OPTS(bpf_test_run_opts, options);

	skeleton->bss->address_to_name = address;
	return bpf_prog_test_run_opts(bpf_program__fd(skeleton->progs.name_address), &options) < 0
		       ? NULL
		       : skeleton->bss->name_of_address;
}
