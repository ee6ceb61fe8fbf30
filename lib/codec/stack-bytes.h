/* SPDX-License-Identifier: MIT */
#pragma once

/*
 * An EVENT_STACK as bytes, in both codecs. Writer and reader keep the same table of recent stacks,
 * so a stack that comes again is only its place there. docs/file-format.md has the layout.
 */

#include "model/event.h"

#define STACK_SLOTS 4096

/* Starts out as zeros. */
struct stack_coder {
	struct stack **slots;
	/* Set by the codec. The thread of the last switch, and its CPU, take no room. */
	uint32_t tid;
	uint16_t cpu;
};

void stack_coder_put(struct stack_coder *coder, struct bytes *out, const struct event *event);
/* Fills in an event that has its kind and time. On success, the caller has a reference. */
int stack_coder_take(struct stack_coder *coder, struct cursor *in, struct event *event);
/* Forgets every stack. */
void stack_coder_done(struct stack_coder *coder);
