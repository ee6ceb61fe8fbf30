/* SPDX-License-Identifier: MIT */

#include "model/stack.h"

#include <zlib.h>

#include "fxt/utf8.h"

/* C++ templates can make a name of any length. */
#define MAX_NAME_SIZE 512
/* So that a stack that is full can still be marked as incomplete. */
#define MARK_SIZE (sizeof(INCOMPLETE_FUNCTION) + 1)

const char *const stack_moment_names[N_STACK_MOMENTS] = {
	[STACK_RUNNING] = "running",
	[STACK_ASLEEP] = "asleep",
	[STACK_WAKING] = "waking",
};

uint32_t text_checksum(const void *text, size_t size)
{
	return crc32_z(0, text, size);
}

static void put_name(struct bytes *text, const char *name)
{
	char mended[UTF8_REPAIRED_SIZE(MAX_NAME_SIZE)];
	size_t length = strnlen(name, MAX_NAME_SIZE);

	length = utf8_repair(mended, name, name[length] ? utf8_trim(name, length) : length);
	bytes_put(text, mended, length + 1);
}

bool stack_text_add(struct bytes *text, const char *function, const char *module)
{
	size_t before = text->size,
	       kept_free = strcmp(function, INCOMPLETE_FUNCTION) == 0 ? 0 : MARK_SIZE;

	put_name(text, function);
	put_name(text, module);
	if (text->size + kept_free <= MAX_STACK_SIZE)
		return true;
	text->size = before;
	return false;
}

int stack_new(const void *text, size_t size, struct stack **ret)
{
	const char *end = (const char *)text + size;
	struct stack *stack;
	size_t n_names = 0;

	if (size > MAX_STACK_SIZE || (size > 0 && (end[-1] != '\0' || !utf8_is_valid(text, size))))
		return ERROR_CORRUPT;
	for (const char *at = text; at < end; at += strlen(at) + 1)
		if (n_names++ % 2 == 0 && !*at)
			return ERROR_CORRUPT;
	if (n_names % 2 != 0 || n_names / 2 > MAX_STACK_FRAMES)
		return ERROR_CORRUPT;

	stack = malloc(sizeof(*stack) + size);
	if (!stack)
		return -ENOMEM;
	*stack = (struct stack){1, size > 0 ? text_checksum(text, size) : 0, size, n_names / 2};
	if (size > 0)
		memcpy(stack->text, text, size);
	*ret = stack;
	return 0;
}

struct stack *stack_join(const struct stack *inner, const struct stack *outer)
{
	struct frame_name frames[MAX_STACK_FRAMES];
	CLEANUP(bytes_done) struct bytes text = {};
	size_t count = outer->n_frames, taken = 0;
	struct stack *joined = NULL;

	bytes_put(&text, inner->text, inner->size);
	if (inner->size + outer->size <= MAX_STACK_SIZE &&
	    inner->n_frames + count <= MAX_STACK_FRAMES) {
		bytes_put(&text, outer->text, outer->size);
	} else {
		stack_frames(outer, frames);
		while (taken < count && inner->n_frames + taken + 1 < MAX_STACK_FRAMES &&
		       stack_text_add(&text, frames[taken].function, frames[taken].module))
			taken++;
		stack_text_add(&text, INCOMPLETE_FUNCTION, "");
	}
	return text.failed || stack_new(text.data, text.size, &joined) < 0 ? NULL : joined;
}

struct stack *stack_ref(struct stack *stack)
{
	if (stack)
		atomic_fetch_add_explicit(&stack->references, 1, memory_order_relaxed);
	return stack;
}

void stack_unref(struct stack *stack)
{
	while (stack && atomic_fetch_sub(&stack->references, 1) == 1) {
		struct stack *callers = stack->callers;

		free(stack);
		stack = callers;
	}
}

size_t stack_frames(const struct stack *stack, struct frame_name ret[static MAX_STACK_FRAMES])
{
	const char *at = stack->text;

	for (size_t i = 0; i < stack->n_frames; i++) {
		ret[i].function = at;
		ret[i].module = at += strlen(at) + 1;
		at += strlen(at) + 1;
	}
	return stack->n_frames;
}

json_object *frame_to_json(const struct frame_name *frame)
{
	json_object *object = json_object_new_object();

	json_set_text(object, "function", frame->function);
	json_set_text(object, "module", frame->module);
	return object;
}

json_object *stack_to_json(const struct stack *stack)
{
	json_object *list = stack ? json_object_new_array() : NULL;
	struct frame_name frames[MAX_STACK_FRAMES];

	for (size_t i = 0, count = stack ? stack_frames(stack, frames) : 0; i < count; i++)
		json_append(list, frame_to_json(&frames[i]));
	return list;
}

bool frame_has_symbol(const struct frame_name *frame)
{
	size_t length = strlen(frame->module);

	return frame->function[0] != '[' &&
	       (strncmp(frame->function, frame->module, length) != 0 ||
		strncmp(frame->function + length, "+0x", strlen("+0x")) != 0);
}
