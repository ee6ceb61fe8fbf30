/* SPDX-License-Identifier: MIT */

#include "client/commands/profile/functions.h"

#include "base/log.h"
#include "base/text.h"
#include "client/output/findings-json.h"
#include "client/output/json-output.h"
#include "client/output/table.h"

#define NAME_WIDTH 70

struct function {
	const struct frame_name *name;
	uint64_t self, total, n_stacks;
	uint64_t self_by_state[N_TIME_KINDS];
	size_t last_row; /* counted from 1; a recursion counts once */
};

static int compare_functions(const void *a, const void *b)
{
	const struct function *first = a, *second = b;

	return COMPARE(second->self, first->self) ?: COMPARE(second->total, first->total)
		       ?: strcmp(first->name->function, second->name->function) ?: strcmp(first->name->module, second->name->module);
}

/* One for each of the profile's frames, the largest first. The caller frees it. NULL without
 * memory. */
static struct function *rank_functions(const struct profile_rows *rows)
{
	struct function *list = calloc(rows->n_frames + 1, sizeof(*list));

	if (!list)
		return NULL;
	for (size_t i = 0; i < rows->n_frames; i++)
		list[i].name = &rows->frames[i];
	for (size_t i = 0; i < rows->count; i++) {
		const struct profile_row *row = rows->list[i];
		struct function *own = &list[row->own_frame];

		own->self = add_times_up(own->self, row->ns);
		own->self_by_state[row->state] =
			add_times_up(own->self_by_state[row->state], row->ns);
		own->n_stacks += row->n_stacks;
		for (size_t depth = 0; depth < row->n_frames; depth++) {
			struct function *caller = &list[row->frames[depth]];

			caller->total = add_times_up(caller->total,
						     caller->last_row == i + 1 ? 0 : row->ns);
			caller->last_row = i + 1;
		}
	}
	qsort(list, rows->n_frames, sizeof(*list), compare_functions);
	return list;
}

static void add_row(struct table *table, const struct profile_view *view,
		    const struct function *function)
{
	static const enum time_kind states[] = {TIME_RUN, TIME_WAIT, TIME_SLEEP};

	table_add_duration(table, function->self);
	table_add(table, "%s", format_share(function->self, view->total).text);
	for (size_t i = 0; view->is_mixed && i < ELEMENTS(states); i++)
		table_add(table, "%s",
			  function->self_by_state[states[i]]
				  ? format_duration(function->self_by_state[states[i]]).text
				  : "-");
	table_add_duration(table, function->total);
	table_add_count(table, function->n_stacks);
	table_add_short(table, function->name->function, NAME_WIDTH);
	table_add(table, "%s", function->name->module);
}

int print_functions(const struct profile_view *view, size_t limit)
{
	const struct profile_rows *rows = &view->profile->rows;
	CLEANUP(free) struct function *list = rank_functions(rows);
	struct table table;
	size_t count = 0;
	int r;

	if (!list)
		return log_no_memory();
	print_escaped(stdout, profile_view_summary(view).text);
	fputs(rows->count > 0 ? "\n\n" : "\n", stdout);
	table = table_new(
		view->is_mixed
			? ">SELF|>SHARE|>RUNNING|>WAITING|>ASLEEP|>TOTAL|>SAMPLES|FUNCTION|MODULE"
			: ">SELF|>SHARE|>TOTAL|>SAMPLES|FUNCTION|MODULE");
	for (; count < rows->n_frames && (list[count].self > 0 || limit > rows->n_frames); count++)
		if (count < limit)
			add_row(&table, view, &list[count]);
	r = table_finish(&table, stdout);
	if (count > limit)
		printf("and %s more, which '--limit all' shows\n",
		       format_count(count - limit).text);
	return r;
}

static json_object *function_to_json(const struct function *function)
{
	json_object *object = json_object_new_object();

	json_set_text(object, "function", function->name->function);
	json_set_text(object, "module", function->name->module);
	json_set_number(object, "self_ns", function->self);
	json_set_number(object, "total_ns", function->total);
	json_set_number(object, "run_ns", function->self_by_state[TIME_RUN]);
	json_set_number(object, "wait_ns", function->self_by_state[TIME_WAIT]);
	json_set_number(object, "sleep_ns", function->self_by_state[TIME_SLEEP]);
	json_set_number(object, "samples", function->n_stacks);
	return object;
}

int print_functions_as_json(const struct profile_view *view, size_t limit)
{
	const struct profile_rows *rows = &view->profile->rows;
	CLEANUP(json_object_put) json_object *head = json_object_new_object();
	CLEANUP(free) struct function *list = rank_functions(rows);

	if (!list)
		return log_no_memory();
	json_set_text(head, "state", view->state);
	json_set_time(head, "start", view->overview->wall_start);
	json_set_number(head, "duration_ns", view->overview->duration);
	json_set_number(head, "total_ns", view->total);
	json_set_number(head, "run_ns", view->time[TIME_RUN]);
	json_set_number(head, "wait_ns", view->time[TIME_WAIT]);
	json_set_number(head, "sleep_ns", view->time[TIME_SLEEP]);
	json_set_number(head, "unknown_ns", view->time[TIME_UNKNOWN]);
	json_set_number(head, "no_stack_ns", view->without_stack);
	json_set_number(head, "idle_left_out_ns", view->profile->idle_left_out);
	json_set_number(head, "samples", view->n_samples);
	json_set_number(head, "sleep_stacks", view->n_sleeps);
	json_set_number(head, "stacks_skipped", view->overview->stacks_skipped);
	print_json_start(head);
	print_json_list_start("functions");
	for (size_t i = 0; i < MIN(rows->n_frames, limit); i++)
		print_json_list_entry(i, function_to_json(&list[i]));
	print_json_list_end();
	print_json_end();
	return 0;
}
