/* SPDX-License-Identifier: MIT */

#include "client/output/stall-rows.h"

#include "analysis/stalls/path.h"
#include "client/output/findings-json.h"
#include "client/output/findings.h"
#include "client/output/table.h"

struct short_text format_stall_length(const struct stall *stall)
{
	struct short_text out;

	snprintf(out.text, sizeof(out.text), "%s%.32s", stall->partial ? ">" : "",
		 format_duration(stall->held).text);
	return out;
}

const char *telling_function(const struct code *code, enum time_kind state, uint8_t reason)
{
	bool is_plain = state == TIME_SLEEP && reason != REASON_MEMORY && reason != REASON_DISK &&
			reason != REASON_LOCK && reason != REASON_OTHER;

	return code->is_kernel && is_plain ? NULL : code_function(code);
}

const char *stall_function(const struct stall *stall)
{
	return telling_function(&stall->code, stall->kind == STALL_BLOCKED ? TIME_SLEEP : TIME_RUN,
				stall->reason);
}

const char *stall_root_function(const struct stall *stall)
{
	const struct root *root = &stall->root;

	return stall->kind != STALL_BLOCKED ? NULL : telling_function(&root->code, root->state, root->reason) ?: code_function(&root->release);
}

struct label stall_root_label(const struct stall *stall)
{
	const struct holder culprit = stall_culprit(stall);
	const struct root *root = &stall->root;
	struct label label = {};

	if (stall->kind == STALL_WAITING && stall->cause == CAUSE_THROTTLED)
		return stall->quota ? cgroup_label(stall->quota) : (struct label){"its budget"};
	if (stall->kind != STALL_BLOCKED || !root->thread || root->state == TIME_RUN ||
	    root->state == TIME_UNKNOWN) {
		snprintf(label.text, sizeof(label.text), "%.256s%s",
			 holder_label(culprit.ns ? &culprit : NULL).text,
			 stall_others_suffix(stall));
		return label;
	}
	snprintf(label.text, sizeof(label.text), "%.256s: %s", thread_label(root->thread).text,
		 root->state == TIME_WAIT ? state_name(root->state) : reason_names[root->reason]);
	return label;
}

size_t count_companions(const struct stall_list *list, const struct stall *stall)
{
	size_t count = 0;

	for (const struct stall *other = list->stalls; other < list->stalls + list->count;
	     other++) {
		const struct stall *earlier = list->stalls;

		if (!stalls_ended_together(stall, other))
			continue;
		/* One thread may have had several stalls in that time. */
		while (earlier < other && (earlier->thread->id.tid != other->thread->id.tid ||
					   !stalls_ended_together(stall, earlier)))
			earlier++;
		count += earlier == other;
	}
	return count;
}

bool shares_earlier_row(const struct stall_list *list, const struct stall *stall)
{
	for (const struct stall *earlier = list->stalls; earlier < stall; earlier++)
		if (stalls_ended_together(earlier, stall))
			return true;
	return false;
}

const char *function_at_root(const struct stall *stall)
{
	return stall->kind == STALL_BLOCKED && stall->root.thread ? stall_root_function(stall)
								  : stall_function(stall);
}

static bool stalls_have_functions(const struct stall *stalls, size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (function_at_root(&stalls[i]))
			return true;
	return false;
}

int print_worst_stalls(const struct stall_list *list, size_t limit, bool with_host, FILE *out)
{
	bool with_functions = stalls_have_functions(list->stalls, MIN(list->count, limit));
	char headings[128];
	struct table table;

	snprintf(headings, sizeof(headings), "STALL AT|>TIME|THREAD|KIND|REASON|BEHIND%s%s",
		 with_functions ? "|ROOT FUNCTION" : "", with_host ? "|HOST" : "");
	table = table_new(headings);
	for (size_t i = 0, n_rows = 0; i < list->count && n_rows < limit; i++) {
		const struct stall *stall = &list->stalls[i];
		struct label thread = thread_label(stall->thread);
		size_t n_others;

		if (shares_earlier_row(list, stall))
			continue;
		n_rows++;
		n_others = count_companions(list, stall);
		if (n_others > 0)
			snprintf(thread.text, sizeof(thread.text), "%s +%zu", stall->thread->name,
				 n_others);
		table_add(&table, "%s", format_moment(stall->wall_start, stall->start).text);
		table_add(&table, "%s", format_stall_length(stall).text);
		table_add_short(&table, thread.text, 23);
		table_add(&table, "%s%s", stall_kind_names[stall->kind],
			  stall->is_doubtful ? "?" : "");
		table_add(&table, "%s", stall_reason_name(stall) ?: "");
		table_add_short(&table, stall_root_label(stall).text, 30);
		if (with_functions)
			table_add_short(&table, function_at_root(stall) ?: "", 30);
		if (with_host)
			table_add(&table, "%s", stall->host ?: "?");
	}
	return table_finish(&table, out);
}

static void json_set_code(json_object *object, const struct code *code)
{
	json_set_text(object, "function", code_function(code));
	json_set(object, "stack", stack_to_json(code->stack));
}

static json_object *root_to_json(const struct root *root)
{
	json_object *object = thread_to_json(root->thread);

	if (!object)
		return NULL;
	json_set_number(object, "ns", root->ns);
	json_set_text(object, "state", state_name(root->state));
	json_set_text(object, "reason", state_reason_name(root->state, root->reason));
	json_set_code(object, &root->code);
	json_set_text(object, "release_function", code_function(&root->release));
	json_set_number(object, "steal_ns", root->stolen);
	return object;
}

json_object *stall_to_json(const struct stall *stall)
{
	const struct holder culprit = stall_culprit(stall);
	json_object *object = json_object_new_object();

	json_set_text(object, "host", stall->host);
	json_set_time(object, "time", stall->wall_start);
	json_set_number(object, "start_ns", stall->start);
	json_set_thread(object, stall->thread);
	json_set_text(object, "kind", stall_kind_names[stall->kind]);
	json_set_number(object, "duration_ns", stall->length);
	json_set_number(object, "stalled_ns", stall->held);
	json_set_number(object, "count", stall->count);
	json_set_bool(object, "partial", stall->partial);
	json_set_text(object, "reason", stall_reason_name(stall));
	json_set_code(object, &stall->code);
	json_set(object, "root", root_to_json(&stall->root));
	json_set(object, "culprit",
		 holder_to_json(stall->kind == STALL_WAITING && culprit.ns ? &culprit : NULL));
	json_set(object, "quota", cgroup_to_json(stall->quota));
	return object;
}

json_object *stalls_to_json(const struct stall_list *list, size_t limit)
{
	json_object *array = json_object_new_array();

	for (size_t i = 0; i < MIN(list->count, limit); i++)
		json_append(array, stall_to_json(&list->stalls[i]));
	return array;
}
