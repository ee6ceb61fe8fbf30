/* SPDX-License-Identifier: MIT */

#include "codec/stack-bytes.h"

enum {
	MOMENT_MASK = 3,
	HAS_THREAD = 1 << 2,
	HAS_DETAIL = 1 << 3,
	HAS_TEXT = 1 << 4,
	FLAGS_LIMIT = 1 << 5,
};

static bool make_slots(struct stack_coder *coder)
{
	coder->slots = coder->slots ?: calloc(STACK_SLOTS, sizeof(void *));
	return coder->slots;
}

void stack_coder_put(struct stack_coder *coder, struct bytes *out, const struct event *event)
{
	struct stack *stack = event->stack.frames;
	size_t slot = stack->checksum % STACK_SLOTS;
	unsigned flags = event->stack.moment;

	if (!make_slots(coder)) {
		out->failed = true;
		return;
	}
	flags |= event->stack.tid != coder->tid || event->cpu != coder->cpu ? HAS_THREAD : 0;
	flags |= event->stack.detail ? HAS_DETAIL : 0;
	flags |= stacks_equal(coder->slots[slot], stack) ? 0 : HAS_TEXT;

	bytes_put_number(out, flags);
	bytes_put_number(out, slot);
	if (flags & HAS_THREAD) {
		bytes_put_number(out, event->stack.tid);
		bytes_put_number(out, event->cpu);
	}
	if (flags & HAS_DETAIL)
		bytes_put_number(out, event->stack.detail);
	if (flags & HAS_TEXT) {
		bytes_put_sized(out, stack->text, stack->size);
		stack_unref(coder->slots[slot]);
		coder->slots[slot] = stack_ref(stack);
	}
}

int stack_coder_take(struct stack_coder *coder, struct cursor *in, struct event *event)
{
	unsigned flags = cursor_number_below(in, FLAGS_LIMIT);
	size_t slot = cursor_number_below(in, STACK_SLOTS), size;

	if (!make_slots(coder))
		return -ENOMEM;
	event->stack.moment = flags & MOMENT_MASK;
	event->stack.tid = flags & HAS_THREAD ? cursor_number_below(in, MAX_TID + 1) : coder->tid;
	event->cpu = flags & HAS_THREAD ? cursor_number_below(in, MAX_CPUS) : coder->cpu;
	if (flags & HAS_DETAIL)
		event->stack.detail = cursor_number_below(in, MAX_STACK_DETAIL + 1);
	if (flags & HAS_TEXT) {
		const void *text = cursor_sized(in, &size);
		struct stack *stack;
		int r = stack_new(text ?: "", size, &stack);

		if (r < 0)
			return r;
		stack_unref(coder->slots[slot]);
		coder->slots[slot] = stack;
	}
	if (in->failed || !coder->slots[slot] || event->stack.tid == 0 ||
	    event->stack.moment >= N_STACK_MOMENTS)
		return ERROR_CORRUPT;
	event->stack.frames = stack_ref(coder->slots[slot]);
	return 0;
}

void stack_coder_done(struct stack_coder *coder)
{
	for (size_t i = 0; coder->slots && i < STACK_SLOTS; i++)
		stack_unref(coder->slots[i]);
	free(coder->slots);
	*coder = (struct stack_coder){};
}
