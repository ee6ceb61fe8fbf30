/* SPDX-License-Identifier: MIT */
#pragma once

/* The programs that are attached to the tracepoints of interrupts, each to several. */

#include <stdbool.h>
#include <stddef.h>

#define MAX_INTERRUPT_LINKS 20

struct sched_bpf;

/* Starts out as zeros. */
struct interrupt_links {
	int fds[MAX_INTERRUPT_LINKS];
	size_t count;
};

/* Before loading. */
void interrupt_hooks_choose(struct sched_bpf *skeleton);
/* Those of the irq category. After a failure of either, the caller detaches them. */
int interrupt_hooks_record(struct sched_bpf *skeleton, struct interrupt_links *links);
/* Those of bpf/context.bpf.h, if the kernel needs them. */
int interrupt_hooks_track(struct sched_bpf *skeleton, struct interrupt_links *links);
void interrupt_hooks_detach(struct interrupt_links *links);
