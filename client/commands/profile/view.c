/* SPDX-License-Identifier: MIT */

#include "client/commands/profile/view.h"

#include "analysis/stalls/path.h"
#include "client/output/findings.h"

void profile_view_add_up(struct profile_view *view)
{
	const struct profile_rows *rows = &view->profile->rows;

	for (size_t i = 0; i < rows->count; i++) {
		const struct profile_row *row = rows->list[i];

		view->time[row->state] = add_times_up(view->time[row->state], row->ns);
		view->total = add_times_up(view->total, row->ns);
		view->without_stack = add_times_up(view->without_stack, row->stack ? 0 : row->ns);
		*(row->is_sample ? &view->n_samples : &view->n_sleeps) += row->n_stacks;
	}
}

struct label profile_view_summary(const struct profile_view *view)
{
	const struct overview *overview = view->overview;
	const char *host = json_get_text(overview->header, "host"), *comma = "";
	struct label label = {};
	CLEANUP(fclose) FILE *out = fmemopen(label.text, sizeof(label.text) - 1, "w");

	if (!out)
		return label;
	setbuf(out, NULL);
	if (overview->n_hosts > 1)
		fprintf(out, "%u hosts:", overview->n_hosts);
	else
		fprintf(out, "%.100s%s%s from %s:", host ?: "", host ? ", " : "",
			format_duration(overview->duration).text,
			format_moment(overview->wall_start, overview->start).text);
	for (size_t state = 0; state < N_TIME_KINDS; state++)
		if (view->time[state] > 0) {
			fprintf(out, "%s %s %s", comma, format_duration(view->time[state]).text,
				state_name(state));
			comma = ",";
		}
	fprintf(out, "%s, from %s and the stacks of %s.", *comma ? "" : " no such time",
		format_counted(view->n_samples, "sample").text,
		format_counted(view->n_sleeps, "sleep").text);
	return label;
}

struct short_text profile_view_state_frame(const struct profile_view *view,
					   const struct profile_row *row)
{
	struct short_text frame = {};

	if (row->state == TIME_SLEEP && (view->is_mixed || !row->stack))
		snprintf(frame.text, sizeof(frame.text), "[asleep: %s]", reason_names[row->reason]);
	else if (row->state != TIME_RUN && view->is_mixed)
		snprintf(frame.text, sizeof(frame.text),
			 row->state == TIME_WAIT ? "[waiting for a CPU]" : "[in a gap]");
	return frame;
}
