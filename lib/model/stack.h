/* SPDX-License-Identifier: MIT */
#pragma once

/* A call stack, by name. It holds no address, and threads share it by reference count. */

#include <stdatomic.h>
#include <string.h>

#include "base/bytes.h"
#include "base/json.h"

#define MAX_STACK_SIZE ((size_t)16 * 1024)
#define MAX_STACK_FRAMES 256
#define KERNEL_MODULE "[kernel]"
#define JIT_MODULE "[jit]"
#define UNKNOWN_FUNCTION "[unknown]"
/* The outermost frame of a stack whose further callers could not be found. */
#define INCOMPLETE_FUNCTION "[incomplete]"

/* Files store these numbers. */
enum __attribute__((packed)) stack_moment {
	STACK_RUNNING, /* a sample of a thread on its CPU */
	STACK_ASLEEP,  /* where a thread that has just got a CPU had been asleep */
	STACK_WAKING,  /* where a thread ends another's long sleep */
	N_STACK_MOMENTS,
};

extern const char *const stack_moment_names[N_STACK_MOMENTS];

struct stack {
	atomic_uint references;
	uint32_t checksum;
	uint16_t size, n_frames;
	/* Only in the daemon: the user frames, once the unwinder has sent them. */
	struct stack *_Atomic callers;
	/* Each frame's function and then its module, in UTF-8 with a NUL. The innermost is first.
	 */
	char text[];
};

/* A function without a symbol is called MODULE+0xOFFSET. Both texts are the stack's. */
struct frame_name {
	const char *function, *module;
};

/* Adds an outer frame, with its names mended and cut short. False if the stack is full. */
bool stack_text_add(struct bytes *text, const char *function, const char *module);
/* Gives a reference. ERROR_CORRUPT unless the text is as above. */
int stack_new(const void *text, size_t size, struct stack **ret);
/* The first's frames within the second's. Returns a reference, or NULL without memory. */
struct stack *stack_join(const struct stack *inner, const struct stack *outer);

/* These accept NULL. */
struct stack *stack_ref(struct stack *stack);
void stack_unref(struct stack *stack);
DEFINE_CLEANUP(struct stack *, stack_unref)

static inline bool stacks_equal(const struct stack *a, const struct stack *b)
{
	return a == b || (a && b && a->checksum == b->checksum && a->size == b->size &&
			  memcmp(a->text, b->text, a->size) == 0);
}

/* Returns their number. The innermost is first. */
size_t stack_frames(const struct stack *stack, struct frame_name ret[static MAX_STACK_FRAMES]);

/* The caller puts these. The second is a list, or NULL for NULL. */
json_object *frame_to_json(const struct frame_name *frame);
json_object *stack_to_json(const struct stack *stack);

static inline bool frame_is_kernel(const struct frame_name *frame)
{
	return strcmp(frame->module, KERNEL_MODULE) == 0;
}

bool frame_has_symbol(const struct frame_name *frame);
uint32_t text_checksum(const void *text, size_t size);
