/* SPDX-License-Identifier: MIT */
#pragma once

/* A profile's sums: a row for each thread's name, state and stack, and a table of their frames. */

#include "analysis/tally.h"
#include "model/stack.h"

#define NO_STACK_FUNCTION "[no stack]"

struct profile_row {
	const char *thread;
	enum time_kind state; /* either kind of sleep is TIME_SLEEP */
	uint8_t reason;       /* of a sleep */
	bool is_sample;       /* its stack is from a running thread, and not from a sleep */
	struct stack *stack;  /* NULL if none was taken */
	uint64_t ns, n_stacks;

	/* After profile_rows_finish(): numbers in the table, the innermost first. There is at least
	 * one. */
	uint32_t *frames, n_frames;
	uint32_t own_frame; /* the number of the one whose own time this is */
};

/* Starts out as zeros. */
struct profile_rows {
	void *tree, *frame_tree;
	struct profile_row **list;
	size_t count, capacity;
	struct frame_name *frames;
	size_t n_frames;
};

/* Adds to the row that is like this one, or copies it. ERROR_MANY_STACKS past the limit. */
int profile_rows_add(struct profile_rows *rows, const struct profile_row *row);
/* Numbers the frames, and puts the rows in an order that depends only on their content. */
int profile_rows_finish(struct profile_rows *rows);
/* Leaves it as zeros. */
void profile_rows_done(struct profile_rows *rows);
