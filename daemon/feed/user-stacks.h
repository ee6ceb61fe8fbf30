/* SPDX-License-Identifier: MIT */
#pragma once

/* Keeps the hooks for user stacks, and an unwinder, for as long as a consumer wants them. */

#include "daemon/capture/stack-hooks.h"
#include "daemon/feed/consumer.h"
#include "daemon/stacks/callers.h"

struct user_stacks;

/* Borrows all of these. NULL without memory. user_stacks_free() accepts NULL. */
struct user_stacks *user_stacks_new(sd_event *loop, const char *control_socket,
				    struct stack_hooks *hooks, struct callers *callers,
				    const struct consumers *consumers);
void user_stacks_free(struct user_stacks *stacks);

/* After the consumers or their wishes have changed. If it fails, it keeps trying. */
void user_stacks_follow(struct user_stacks *stacks, const struct sched_state *state);
/* Chooses among the threads that these events describe. */
void user_stacks_see(struct user_stacks *stacks, const struct event *events, size_t count);
/* How many samples a second each CPU takes. */
void user_stacks_set_rate(struct user_stacks *stacks, unsigned rate);

/* 0, or why stacks that are wanted are not being taken. */
int user_stacks_error(const struct user_stacks *stacks);
