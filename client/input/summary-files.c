/* SPDX-License-Identifier: MIT */

#include "client/input/summary-files.h"

#include <string.h>

#include "base/log.h"
#include "base/timestamp.h"

bool are_summary_files(char *const *paths, size_t count)
{
	const char *extension = stored_formats[STORED_SUMMARY].extension;

	for (size_t i = 0; i < count; i++)
		if (strcmp(strrchr(paths[i], '.') ?: "", extension) != 0)
			return false;
	return count > 0;
}

int summary_files_open(char *const *paths, size_t count, struct window window, struct member member,
		       struct summary_input **ret)
{
	CLEANUP(summary_input_free)
	struct summary_input *input = summary_input_new(window.since, window.until, member);
	int r = input ? 0 : log_no_memory();

	for (size_t i = 0; i < count && r >= 0; i++)
		r = summary_input_add(input, NULL, paths[i]);
	r = r ?: count > 1 ? summary_input_sort(input) : 0;
	r = r ?: summary_input_choose(input, NO_END);
	if (r > 0)
		*ret = TAKE(input);
	return MIN(r, 0);
}

int summary_files_place(char *const *paths, size_t count, const struct window_options *options,
			struct window *window, struct summary_input **ret)
{
	CLEANUP(summary_input_free) struct summary_input *all = NULL;
	int r = summary_files_open(paths, count, (struct window){0, NO_END}, (struct member){},
				   &all);
	struct summary_reach reach;

	if (r < 0 || !all)
		return r ?: log_error(ENODATA, "No summary could be read.");
	if (!window) {
		*ret = TAKE(all);
		return 0;
	}
	reach = summary_input_reach(all);
	if (window->last)
		window->since = reach.last.end - MIN(reach.last.end, window->last);
	else if (options && window_place(options, reach.first.start, reach.last.start, window) < 0)
		return -EINVAL;
	r = summary_files_open(paths, count, *window, (struct member){}, ret);
	if (r >= 0 && !*ret)
		return log_error(
			ENODATA,
			"The summaries have nothing in that window. They reach from %s to %s.",
			format_local_time(reach.first.start).text,
			format_local_time(reach.last.end).text);
	return r;
}
