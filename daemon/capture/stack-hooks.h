/* SPDX-License-Identifier: MIT */
#pragma once

/* The programs for stacks: naming the kernel's addresses, and the hooks that take user stacks. */

#include <stdint.h>

#include "daemon/capture/hooks.h"

/* Starts out as zeros, with a skeleton that it borrows. */
struct stack_hooks {
	struct sched_bpf *skeleton;
	struct hook_links links;
};

/* Before loading, with whether this build of the programs takes stacks at all. */
void stack_hooks_choose(struct stack_hooks *hooks, bool has_stacks);
/* 0, or why there can be no user stacks on this kernel. */
int stack_hooks_check(const struct stack_hooks *hooks);

/* Returns the descriptor of a new ring buffer for the copies of user stacks. */
int stack_hooks_create_ring(uint32_t size);
/* Attaches the hooks, which then write to that ring. A failure leaves them detached. */
int stack_hooks_attach(struct stack_hooks *hooks, int ring_fd, uint32_t ring_size);
void stack_hooks_detach(struct stack_hooks *hooks);

/* The rate is for each CPU, and is at most that of the ticks. */
void stack_hooks_request(struct stack_hooks *hooks, bool is_on, bool for_all, unsigned rate);
void stack_hooks_set_subject(struct stack_hooks *hooks, uint32_t tid, bool is_subject);

/* How many stacks the CPUs' budgets have had no room for. */
uint64_t stack_hooks_skipped(const struct stack_hooks *hooks);

/* As the kernel prints a return address, such as "vfs_read+0x9d/0x190". NULL after a failure. */
const char *stack_hooks_name(void *hooks, uint64_t address);
