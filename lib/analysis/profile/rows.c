/* SPDX-License-Identifier: MIT */

#include "analysis/profile/rows.h"

#include <search.h>

#include "analysis/code.h"
#include "base/limits.h"

struct numbered_frame {
	struct frame_name name;
	uint32_t number;
};

static int compare_stacks(const struct stack *a, const struct stack *b)
{
	if (!a || !b || a == b)
		return !!a - !!b;
	return COMPARE(a->checksum, b->checksum) ?: COMPARE(a->size, b->size) ?: memcmp(a->text, b->text, a->size);
}

static int compare_rows(const void *a, const void *b)
{
	const struct profile_row *first = a, *second = b;

	return compare_stacks(first->stack, second->stack) ?: COMPARE(first->state, second->state)
		       ?: COMPARE(first->reason, second->reason) ?: COMPARE(first->is_sample, second->is_sample)
		       ?: strcmp(first->thread, second->thread);
}

static int add_row(struct profile_rows *rows, const struct profile_row *model)
{
	struct profile_row *row;

	if (rows->count == MAX_PROFILE_STACKS)
		return ERROR_MANY_STACKS;
	if (rows->count == rows->capacity) {
		struct profile_row **list =
			reallocarray(rows->list, 2 * rows->count + 1, sizeof(void *));

		if (!list)
			return -ENOMEM;
		rows->list = list;
		rows->capacity = 2 * rows->count + 1;
	}
	row = malloc(sizeof(*row) + strlen(model->thread) + 1);
	if (!row)
		return -ENOMEM;
	*row = *model;
	row->thread = memcpy(row + 1, model->thread, strlen(model->thread) + 1);
	if (!tsearch(row, &rows->tree, compare_rows)) {
		free(row);
		return -ENOMEM;
	}
	stack_ref(row->stack);
	rows->list[rows->count++] = row;
	return 0;
}

int profile_rows_add(struct profile_rows *rows, const struct profile_row *row)
{
	struct profile_row **found;

	if (row->ns == 0)
		return 0;
	found = tfind(row, &rows->tree, compare_rows);
	if (!found)
		return add_row(rows, row);
	(*found)->ns = add_times_up((*found)->ns, row->ns);
	(*found)->n_stacks += row->n_stacks;
	return 0;
}

static int compare_frames(const void *a, const void *b)
{
	const struct frame_name *first = a, *second = b;

	return strcmp(first->function, second->function) ?: strcmp(first->module, second->module);
}

static int number_frame(struct profile_rows *rows, const struct frame_name *name, uint32_t *ret)
{
	struct numbered_frame **found = tfind(name, &rows->frame_tree, compare_frames), *frame;
	struct frame_name *table = rows->frames;

	if (found) {
		*ret = (*found)->number;
		return 0;
	}
	if (powerof2(rows->n_frames + 1))
		table = reallocarray(table, 2 * rows->n_frames + 1, sizeof(*table));
	if (!table)
		return -ENOMEM;
	rows->frames = table;
	frame = malloc(sizeof(*frame));
	if (frame)
		*frame = (struct numbered_frame){*name, rows->n_frames};
	if (!frame || !tsearch(frame, &rows->frame_tree, compare_frames)) {
		free(frame);
		return -ENOMEM;
	}
	table[rows->n_frames] = *name;
	*ret = rows->n_frames++;
	return 0;
}

static int number_frames(struct profile_rows *rows, struct profile_row *row)
{
	struct frame_name names[MAX_STACK_FRAMES] = {{NO_STACK_FUNCTION, ""}};
	int r = 0;

	row->n_frames = (row->stack ? stack_frames(row->stack, names) : 0) ?: 1;
	row->frames = calloc(row->n_frames, sizeof(*row->frames));
	if (!row->frames)
		return -ENOMEM;
	for (size_t i = 0; i < row->n_frames && r >= 0; i++)
		r = number_frame(rows, &names[i], &row->frames[i]);
	/* Every sleep ends in the same few functions of the kernel. */
	row->own_frame = row->frames[row->is_sample ? 0 : main_frame(names, row->n_frames)];
	return r;
}

static int compare_listed(const void *a, const void *b)
{
	return compare_rows(*(struct profile_row *const *)a, *(struct profile_row *const *)b);
}

int profile_rows_finish(struct profile_rows *rows)
{
	int r = 0;

	if (rows->count > 0)
		qsort(rows->list, rows->count, sizeof(void *), compare_listed);
	for (size_t i = 0; i < rows->count && r >= 0; i++)
		r = number_frames(rows, rows->list[i]);
	return r;
}

static void row_free(void *entry)
{
	struct profile_row *row = entry;

	stack_unref(row->stack);
	free(row->frames);
	free(row);
}

void profile_rows_done(struct profile_rows *rows)
{
	tdestroy(rows->tree, row_free);
	tdestroy(rows->frame_tree, free);
	free(rows->list);
	free(rows->frames);
	*rows = (struct profile_rows){};
}
