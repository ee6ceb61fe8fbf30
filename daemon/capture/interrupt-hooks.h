/* SPDX-License-Identifier: MIT */
#pragma once

/* The programs that are attached to the tracepoints of interrupts, each to several. */

#include "daemon/capture/hooks.h"

/* Before loading. */
void interrupt_hooks_choose(struct sched_bpf *skeleton);
/* Those of the irq category. After a failure of either, the caller detaches them. */
int interrupt_hooks_record(struct sched_bpf *skeleton, struct hook_links *links);
/* Those of bpf/context.bpf.h, if the kernel needs them. */
int interrupt_hooks_track(struct sched_bpf *skeleton, struct hook_links *links);
