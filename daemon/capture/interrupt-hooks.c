/* SPDX-License-Identifier: MIT */

#include "daemon/capture/interrupt-hooks.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <string.h>

#include "base/macros.h"
#include "bpf/records.h"
#include "bpf/sched.skel.h"

struct hook {
	struct bpf_program *program;
	const char *tracepoint; /* NULL for the program's own */
};

static int attach(const struct hook *hooks, size_t count, struct interrupt_links *links)
{
	for (const struct hook *hook = hooks; hook < hooks + count; hook++) {
		int fd = bpf_raw_tracepoint_open(hook->tracepoint, bpf_program__fd(hook->program));

		/* Most of them exist only on x86-64. */
		if (fd >= 0)
			links->fds[links->count++] = fd;
		else if (fd != -ENOENT)
			return fd;
	}
	return 0;
}

/* In both lists the exits come first, so that no interrupt begins without ending. */
int interrupt_hooks_record(struct sched_bpf *skeleton, struct interrupt_links *links)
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

	_Static_assert(ELEMENTS(hooks) <= MAX_INTERRUPT_LINKS, "there is room for each link");
	memset(skeleton->bss->device_names, 0, sizeof(skeleton->bss->device_names));
	return attach(hooks, ELEMENTS(hooks), links);
}

int interrupt_hooks_track(struct sched_bpf *skeleton, struct interrupt_links *links)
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

	_Static_assert(ELEMENTS(hooks) <= MAX_INTERRUPT_LINKS, "there is room for each link");
	return skeleton->rodata->features.tracks_context ? attach(hooks, ELEMENTS(hooks), links)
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

void interrupt_hooks_detach(struct interrupt_links *links)
{
	while (links->count > 0)
		close(links->fds[--links->count]);
}
