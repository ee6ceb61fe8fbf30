/* SPDX-License-Identifier: MIT */
#pragma once

/* Makes the addresses in a note into a stack of names, so that no file shows where the kernel is.
 */

#include "bpf/records.h"
#include "model/stack.h"

/* Starts out as zeros, with a function like stack_hooks_name(). */
struct kernel_stacks {
	const char *(*name)(void *userdata, uint64_t address);
	void *userdata;
	struct known_address *known;
	uint64_t known_since;
};

/* Returns a reference, or NULL without memory. */
struct stack *kernel_stack_from_note(struct kernel_stacks *stacks, const struct stack_note *note);
void kernel_stacks_forget(struct kernel_stacks *stacks);
