/* SPDX-License-Identifier: MIT */

#include "daemon/capture/interrupt-hooks.h"

#include <bpf/bpf.h>
#include <string.h>

#include "base/macros.h"
#include "bpf/records.h"
#include "bpf/sched.skel.h"

/* In both lists the exits come first, so that no interrupt begins without ending. */
int interrupt_hooks_record(struct sched_bpf *skeleton, struct hook_links *links)
{
	const __typeof__(skeleton->progs) *programs = &skeleton->progs;
	const struct hook hooks[] = {
		{programs->on_soft_exit, "softirq_exit"},
		{programs->on_hard_exit, "irq_handler_exit"},
		{programs->on_hard_exit, "local_timer_exit"},
		{programs->on_hard_exit, "reschedule_exit"},
		{programs->on_hard_exit, "call_function_exit"},
		{programs->on_hard_exit, "call_function_single_exit"},
		{programs->on_hard_exit, "irq_work_exit"},
		{programs->on_soft_entry, "softirq_entry"},
		{programs->on_device_entry, NULL},
		{programs->on_local_timer, "local_timer_entry"},
		{programs->on_reschedule, "reschedule_entry"},
		{programs->on_call_function, "call_function_entry"},
		{programs->on_call_function, "call_function_single_entry"},
		{programs->on_irq_work, "irq_work_entry"},
	};

	_Static_assert(ELEMENTS(hooks) <= MAX_HOOK_LINKS, "there is room for each link");
	memset(skeleton->bss->device_names, 0, sizeof(skeleton->bss->device_names));
	return hooks_attach(hooks, ELEMENTS(hooks), links);
}

int interrupt_hooks_track(struct sched_bpf *skeleton, struct hook_links *links)
{
	const __typeof__(skeleton->progs) *programs = &skeleton->progs;
	const struct hook hooks[] = {
		{programs->track_soft_exit, "softirq_exit"},
		{programs->track_timer_exit, "timer_expire_exit"},
		{programs->track_timer_exit, "hrtimer_expire_exit"},
		{programs->track_hard_exit, "irq_handler_exit"},
		{programs->track_hard_exit, "local_timer_exit"},
		{programs->track_hard_exit, "call_function_exit"},
		{programs->track_hard_exit, "call_function_single_exit"},
		{programs->track_hard_exit, "irq_work_exit"},
		{programs->track_soft_entry, "softirq_entry"},
		{programs->track_hard_entry, "irq_handler_entry"},
		{programs->track_hard_entry, "local_timer_entry"},
		{programs->track_hard_entry, "call_function_entry"},
		{programs->track_hard_entry, "call_function_single_entry"},
		{programs->track_hard_entry, "irq_work_entry"},
		{programs->track_timer_entry, "timer_expire_entry"},
		{programs->track_timer_entry, "hrtimer_expire_entry"},
	};

	_Static_assert(ELEMENTS(hooks) <= MAX_HOOK_LINKS, "there is room for each link");
	return skeleton->rodata->features.tracks_context
		       ? hooks_attach(hooks, ELEMENTS(hooks), links)
		       : 0;
}

void interrupt_hooks_choose(struct sched_bpf *skeleton)
{
	struct bpf_program *program;

	bpf_object__for_each_program(program, skeleton->obj)
		if (strncmp(bpf_program__name(program), "track_", strlen("track_")) == 0)
			bpf_program__set_autoload(program,
						  skeleton->rodata->features.tracks_context);
}
