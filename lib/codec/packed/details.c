/* SPDX-License-Identifier: MIT */

#include "codec/packed/details.h"

#include <string.h>

#include "model/header.h"
#include "model/identity-bytes.h"

void details_put_shape(struct bytes *details, const struct shape *shape)
{
	bytes_put_text(details, event_kinds[shape->kind].name);
	bytes_put_number(details, shape->flags);
	bytes_put_number(details, shape->second);
	bytes_put_number(details, shape->state);
	bytes_put_number(details, shape->sleep);
	if (shape->kind == EVENT_INTERRUPT)
		bytes_put_text(details, interrupt_name(shape->interrupt));
}

struct shape details_take_shape(struct cursor *details)
{
	const char *name = cursor_text(details) ?: "";
	struct shape shape = {};

	while (shape.kind + 1U < ELEMENTS(event_kinds) &&
	       strcmp(event_kinds[shape.kind].name, name) != 0)
		shape.kind++;
	if (strcmp(event_kinds[shape.kind].name, name) != 0)
		cursor_fail(details);
	shape.flags = cursor_number_below(details, 2 * (uint64_t)SHAPE_BEGINS);
	shape.second = cursor_number_below(details, N_SECONDS);
	shape.state = cursor_number_below(details, shape.kind == EVENT_SWITCH ? N_THREAD_STATES
									      : N_WAKER_KINDS);
	shape.sleep = cursor_number_below(details, N_SLEEP_KINDS);
	if (shape.kind == EVENT_INTERRUPT && (name = cursor_text(details)))
		shape.interrupt = interrupt_number(name, strlen(name));
	else if (shape.kind == EVENT_INTERRUPT)
		cursor_fail(details);
	return shape;
}

/* Takes over the value. */
static void put_json(struct bytes *details, json_object *value)
{
	CLEANUP(json_object_put) json_object *document = json_object_new_object();
	const char *text;

	json_set(document, "value", value);
	text = document && value ? json_format(document) : NULL;
	details->failed |= !text;
	bytes_put_text(details, text);
}

static void put_string(struct bytes *details, const struct fxt_string *string)
{
	bytes_put_sized(details, string->text, string->size);
}

static void put_app(struct bytes *details, const struct event *event)
{
	const struct app_data *data = event->app.data;

	bytes_put_number(details, event->app.tid);
	bytes_put_number(details, event->app.kind);
	put_string(details, &data->category);
	put_string(details, &data->name);
	bytes_put_number(details, app_argument_count(event));
	for (const struct fxt_argument *at = data->arguments;
	     at < data->arguments + app_argument_count(event); at++) {
		put_string(details, &at->name);
		bytes_put_number(details, at->type);
		if (at->type == FXT_ARGUMENT_STRING)
			put_string(details, &at->string);
		else if (at->type != FXT_ARGUMENT_NULL)
			bytes_put_signed(details, at->integer);
	}
	bytes_put_number(details, data->id);
}

static void put_loss(struct bytes *details, const struct event *event)
{
	bytes_put_text(details, loss_reason_names[event->reason]);
	bytes_put_number(details, event->cpu);
	if (event->kind == EVENT_GAP)
		return;
	bytes_put_number(details, event_lost(event));
	bytes_put_number(details, event->kind == EVENT_LOSS ? event->loss.since
							    : event->gap_end.lost_switches);
}

void details_put_event(struct bytes *details, const struct event *event,
		       const struct sched_state *state)
{
	switch (event->kind) {
	case EVENT_THREAD:
		bytes_put_number(details, event->exited);
		bytes_put_number(details, event->sleep.kind);
		bytes_put_number(details, event->sleep.futex);
		bytes_put_cgroup(details, event->thread->id.cgroup);
		bytes_put_thread(details, event->thread,
				 sched_state_process_name(state, event->thread));
		break;
	case EVENT_THREAD_GONE:
		bytes_put_number(details, event->gone_tid);
		break;
	case EVENT_APP:
		put_app(details, event);
		break;
	case EVENT_THROTTLE:
		bytes_put_cgroup(details, event->throttle.cgroup);
		bytes_put_number(details, event->cpu);
		bytes_put_number(details, event->throttle.began_us_ago);
		bytes_put_number(details, event->throttle.ended_us_ago);
		break;
	case EVENT_BUDGET:
		bytes_put_number(details, event->budget.tid);
		bytes_put_number(details, event->cpu);
		bytes_put_number(details, event->budget.ends_in_us);
		break;
	case EVENT_STEAL:
	case EVENT_FREQUENCY:
		bytes_put_number(details, event->cpu);
		bytes_put_number(details, event->kind == EVENT_STEAL ? event->stolen : event->khz);
		break;
	case EVENT_GAP:
	case EVENT_GAP_END:
	case EVENT_LOSS:
		put_loss(details, event);
		break;
	case EVENT_CATEGORIES:
		put_json(details, categories_to_event_names(event->missing_categories));
		break;
	case EVENT_CLOCK:
		bytes_put_number(details, event->wall_time);
		break;
	case EVENT_TOPOLOGY:
		put_json(details, topology_to_json(event->topology));
		break;
	case EVENT_FILE_BEGIN:
		put_json(details, json_object_get(event->header));
		break;
	case EVENT_FILE_END:
		bytes_put_number(details, event->complete);
		break;
	case EVENT_SWITCH:
	case EVENT_WAKEUP:
	case EVENT_MIGRATION:
	case EVENT_INTERRUPT:
	case EVENT_STACK:
		break;
	}
}

static int take_document(struct cursor *details, struct event *event)
{
	CLEANUP(json_object_put) json_object *document = NULL;
	const char *text = cursor_text(details) ?: "";
	int r = json_parse_object(text, strlen(text), &document);
	json_object *value =
		json_get(document, "value",
			 event->kind == EVENT_CATEGORIES ? json_type_array : json_type_object);

	if (r < 0 || !value)
		return r == -ENOMEM ? r : ERROR_CORRUPT;
	if (event->kind == EVENT_TOPOLOGY) {
		r = topology_from_json(value, &event->topology);
		return r < 0 && r != -ENOMEM ? ERROR_CORRUPT : r;
	}
	if (event->kind == EVENT_CATEGORIES)
		event->missing_categories = categories_from_event_names(value);
	else if (json_get_number(value, "format_version") > FORMAT_VERSION)
		return ERROR_NEWER_FORMAT;
	else
		event->header = json_object_get(value);
	return 0;
}

static struct fxt_string take_string(struct cursor *details)
{
	size_t size;
	const char *text = cursor_sized(details, &size);

	return (struct fxt_string){text, size <= FXT_MAX_STRING_SIZE ? size : cursor_fail(details)};
}

static int take_app(struct cursor *details, struct event *event)
{
	struct fxt_argument arguments[FXT_MAX_ARGUMENTS];
	struct fxt_string category, name;
	size_t count;

	event->app.tid = cursor_number_below(details, MAX_TID + 1);
	event->app.kind = cursor_number_below(details, APP_LOSS + 1);
	if (event->app.tid == 0 || event->app.kind == (enum app_kind)FXT_EVENT_COMPLETE)
		cursor_fail(details);
	category = take_string(details);
	name = take_string(details);
	count = cursor_number_below(details, FXT_MAX_ARGUMENTS + 1);
	for (struct fxt_argument *at = arguments; at < arguments + count; at++) {
		*at = (struct fxt_argument){.name = take_string(details)};
		at->type = cursor_number_below(details, FXT_ARGUMENT_BLOB);
		if (at->type == FXT_ARGUMENT_STRING)
			at->string = take_string(details);
		else if (at->type != FXT_ARGUMENT_NULL)
			at->integer = cursor_signed(details);
	}
	event->app.data = app_data_new(category, name, cursor_number(details), arguments, count);
	return event->app.data ? 0 : -ENOMEM;
}

static bool same_cgroup(const struct cgroup_info *a, const struct cgroup_info *b)
{
	return a && b && a->id == b->id && strcmp(a->path, b->path) == 0 &&
	       cgroup_names_compare(a, b) == 0;
}

static int take_thread(struct cursor *details, struct event *event, struct cgroup_info **last)
{
	CLEANUP(cgroup_info_unref) struct cgroup_info *cgroup = NULL;

	event->exited = cursor_number_below(details, 2);
	event->sleep.kind = cursor_number_below(details, N_SLEEP_KINDS);
	event->sleep.futex = cursor_number_below(details, MAX_FUTEX_HASH + 1);
	if (cursor_cgroup(details, &cgroup) < 0)
		return -ENOMEM;
	if (!same_cgroup(cgroup, *last)) {
		cgroup_info_unref(*last);
		*last = TAKE(cgroup);
	}
	return cursor_thread(details, *last, &event->thread);
}

static int take_throttle(struct cursor *details, struct event *event)
{
	int r = cursor_cgroup(details, &event->throttle.cgroup);

	event->cpu = cursor_number_below(details, MAX_CPUS);
	event->throttle.began_us_ago = cursor_number_below(details, UINT32_MAX + UINT64_C(1));
	event->throttle.ended_us_ago = cursor_number_below(details, UINT32_MAX + UINT64_C(1));
	return r ?: event->throttle.cgroup ? 0 : ERROR_CORRUPT;
}

static void take_loss(struct cursor *details, struct event *event)
{
	const char *reason = cursor_text(details) ?: "";
	uint64_t lost;

	for (unsigned i = 0; i < N_LOSS_REASONS; i++)
		if (strcmp(reason, loss_reason_names[i]) == 0)
			event->reason = i;
	event->cpu = cursor_number_below(details, ALL_CPUS + 1);
	if (event->cpu >= MAX_CPUS && event->cpu != ALL_CPUS)
		cursor_fail(details);
	if (event->kind == EVENT_GAP)
		return;
	lost = cursor_number(details);
	if (event->kind == EVENT_LOSS)
		event->loss = (typeof(event->loss)){lost, cursor_number(details)};
	else
		event->gap_end = (typeof(event->gap_end)){lost, cursor_number(details)};
}

int details_take_event(struct cursor *details, struct event *event,
		       struct cgroup_info **last_cgroup)
{
	int r = 0;

	switch (event->kind) {
	case EVENT_THREAD:
		r = take_thread(details, event, last_cgroup);
		break;
	case EVENT_THREAD_GONE:
		event->gone_tid = cursor_number_below(details, MAX_TID + 1);
		break;
	case EVENT_APP:
		r = take_app(details, event);
		break;
	case EVENT_THROTTLE:
		r = take_throttle(details, event);
		break;
	case EVENT_BUDGET:
		event->budget.tid = cursor_number_below(details, MAX_TID + 1);
		event->cpu = cursor_number_below(details, MAX_CPUS);
		event->budget.ends_in_us = cursor_number_below(details, UINT32_MAX + UINT64_C(1));
		break;
	case EVENT_STEAL:
	case EVENT_FREQUENCY:
		event->cpu = cursor_number_below(details, MAX_CPUS);
		*(event->kind == EVENT_STEAL ? &event->stolen : &event->khz) =
			cursor_number(details);
		break;
	case EVENT_GAP:
	case EVENT_GAP_END:
	case EVENT_LOSS:
		take_loss(details, event);
		break;
	case EVENT_CATEGORIES:
	case EVENT_TOPOLOGY:
	case EVENT_FILE_BEGIN:
		r = take_document(details, event);
		break;
	case EVENT_CLOCK:
		event->wall_time = cursor_number(details);
		break;
	case EVENT_FILE_END:
		event->complete = cursor_number_below(details, 2);
		break;
	case EVENT_SWITCH:
	case EVENT_WAKEUP:
	case EVENT_MIGRATION:
	case EVENT_INTERRUPT:
	case EVENT_STACK:
		break;
	}
	if (r < 0 || !details->failed)
		return r;
	events_unref(event, 1);
	return ERROR_CORRUPT;
}
