/* SPDX-License-Identifier: MIT */
#pragma once

/* Which one function best says where a thread was. docs/stacks.md has the rules. */

#include "base/id-table.h"
#include "model/stack.h"

/* One frame of a stack. It is zeros if none is known. */
struct code {
	struct stack *stack;
	uint16_t frame;
	bool is_kernel;
};

/* NULL if it is not known. */
const char *code_function(const struct code *code);

/*
 * The innermost frame that is the program's own, and not a C library's or a runtime's; or else the
 * kernel's innermost. There must be at least one frame.
 */
size_t main_frame(const struct frame_name *frames, size_t count);
/* It borrows the stack, which may be NULL. */
struct code stack_main_code(struct stack *stack);

/* The functions in some stacks, each with the time of those that have it. Starts out as zeros. */
struct code_votes {
	struct id_table functions;
	uint64_t total;
	uint32_t n_stacks, n_samples;
};

/* A sample stands for that much time, and a sleep's stack has exactly that. */
int code_votes_add(struct code_votes *votes, struct stack *stack, uint64_t ns, bool is_sample);
/*
 * The innermost function that most of the votes are within, borrowed. There is none unless the
 * votes cover enough of that length of time.
 */
struct code code_votes_winner(const struct code_votes *votes, uint64_t length);
/* Leaves it as zeros. */
void code_votes_done(struct code_votes *votes);
