/* SPDX-License-Identifier: MIT */

#include "analysis/stalls/path.h"
#include "client/commands/profile/files.h"
#include "client/output/html/page.h"

/* As flame.js has it. */
static json_object *row_to_json(const struct profile_view *view, const struct profile_row *row)
{
	json_object *object = json_object_new_object(), *frames = json_object_new_array();

	for (size_t i = row->n_frames; i-- > 0;)
		json_append(frames, json_object_new_uint64(row->frames[i]));
	json_set_text(object, "thread", row->thread);
	json_set(object, "frames", frames);
	json_set_text(object, "state", state_name(row->state));
	json_set_text(object, "leaf", profile_view_state_frame(view, row).text);
	json_set_number(object, "ns", row->ns);
	json_set_number(object, "samples", row->n_stacks);
	return object;
}

json_object *flame_graph_to_json(const struct profile_view *view)
{
	CLEANUP(json_object_put) json_object *data = json_object_new_object();
	json_object *frames = json_object_new_array(), *list = json_object_new_array();
	const struct profile_rows *rows = &view->profile->rows;
	bool is_whole;

	for (size_t i = 0; i < rows->n_frames; i++)
		json_append(frames, frame_to_json(&rows->frames[i]));
	for (size_t i = 0; i < rows->count; i++)
		json_append(list, row_to_json(view, rows->list[i]));
	is_whole =
		data && json_length(frames) == rows->n_frames && json_length(list) == rows->count;
	json_set_text(data, "summary", profile_view_summary(view).text);
	json_set(data, "frames", frames);
	json_set(data, "rows", list);
	return is_whole ? TAKE(data) : NULL;
}

int write_flame_graph(const struct profile_view *view, FILE *out)
{
	CLEANUP(json_object_put) json_object *data = flame_graph_to_json(view);

	if (!data)
		return -ENOMEM;
	print_flame_page(out, data);
	return 0;
}
