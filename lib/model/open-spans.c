/* SPDX-License-Identifier: MIT */

#include "model/open-spans.h"

#include <errno.h>

#define MIN_DEPTH 8

static int push(struct id_table *table, uint32_t tid, struct app_data *span)
{
	struct span_stack *stack = id_table_ensure(table, tid);

	if (!stack)
		return -ENOMEM;
	/* Only a damaged file goes deeper. */
	if (stack->depth == MAX_SPAN_DEPTH)
		return 0;
	if (stack->depth == 0 || (stack->depth >= MIN_DEPTH && powerof2(stack->depth))) {
		struct app_data **spans = reallocarray(
			stack->spans, MAX(2 * stack->depth, MIN_DEPTH), sizeof(struct app_data *));

		if (!spans)
			return -ENOMEM;
		stack->spans = spans;
	}
	stack->spans[stack->depth++] = app_data_ref(span);
	return 0;
}

size_t span_stack_find(const struct span_stack *stack, const struct fxt_string *category)
{
	size_t depth = stack ? stack->depth : 0;

	while (depth > 0 && !same_text(&stack->spans[depth - 1]->category, category))
		depth--;
	return depth;
}

static void empty(struct span_stack *stack)
{
	while (stack->depth > 0)
		app_data_unref(stack->spans[--stack->depth]);
	free(stack->spans);
}

static void pop(struct id_table *table, uint32_t tid, const struct fxt_string *category)
{
	struct span_stack *stack = id_table_find(table, tid);
	size_t depth = span_stack_find(stack, category);

	if (depth == 0)
		return;
	app_data_unref(stack->spans[depth - 1]);
	memmove(stack->spans + depth - 1, stack->spans + depth,
		(stack->depth - depth) * sizeof(struct app_data *));
	if (--stack->depth == 0)
		open_spans_forget(table, tid);
}

int open_spans_apply(struct id_table *table, const struct event *event)
{
	if (event->app.kind == APP_BEGIN)
		return push(table, event->app.tid, event->app.data);
	if (event->app.kind == APP_END)
		pop(table, event->app.tid, &event->app.data->category);
	return 0;
}

void open_spans_forget(struct id_table *table, uint32_t tid)
{
	struct span_stack *stack = id_table_find(table, tid);

	if (!stack)
		return;
	empty(stack);
	id_table_remove(table, stack);
}

void open_spans_clear(struct id_table *table)
{
	struct span_stack *stack;

	ID_TABLE_FOREACH(stack, table)
		empty(stack);
	id_table_clear(table);
}
