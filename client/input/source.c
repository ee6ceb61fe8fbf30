/* SPDX-License-Identifier: MIT */

#include "client/input/source-parts.h"

#include <errno.h>
#include <string.h>

#include "base/log.h"
#include "base/timestamp.h"
#include "client/input/trace-input.h"

int source_read_file(struct source *source, const struct file *file, event_sink_fn sink,
		     void *userdata)
{
	struct member member = member_of(source, file);
	const struct read_options options = {source->has_warned, source->skip_to,
					     source->clock_rate};
	CLEANUP(clipper_free) struct clipper *clipper = NULL;
	struct input_report report = {};
	int r;

	member.sink = sink;
	member.userdata = userdata;
	if (file->summaries) {
		r = clipper_new(
			&(struct range){summary_input_reach(file->summaries).last.end, NO_END},
			sink, userdata, &clipper);
		if (r < 0)
			return r;
		member.sink = clipper_write;
		member.userdata = clipper;
	}
	if (file->host) {
		sink = member_write;
		userdata = &member;
	}

	if (file->copy) {
		lseek(fileno(file->copy), 0, SEEK_SET);
		r = read_open_trace(fileno(file->copy), file->path, sink, userdata, options,
				    &report);
	} else {
		r = read_traces(file->path, sink, userdata, options, &report);
	}
	if (r >= 0 && clipper)
		r = member.result = clipper_finish(clipper);
	source->corrupt |= report.corrupt;
	/* What is wrong with one host's file has been said, and should not hide the others. */
	if (r < 0 && member.number > 0 && member.result >= 0) {
		source->corrupt = true;
		return 0;
	}
	return r;
}

static int begin_extent(struct source *source, const struct event *begin)
{
	struct boot_id boot = header_boot_id(begin->header);
	struct extent *extents = source->extents;

	if (source->n_extents > 0 && boot_id_equal(&boot, &extents[source->n_extents - 1].boot))
		return 0;
	extents = reallocarray(extents, source->n_extents + 1, sizeof(*extents));
	if (!extents)
		return -ENOMEM;
	extents[source->n_extents++] = (struct extent){boot, begin->time};
	source->extents = extents;
	return 0;
}

static int measure(void *userdata, const struct event *events, size_t count)
{
	struct source *source = userdata;

	for (size_t i = 0; i < count; i++) {
		const struct event *event = &events[i];
		struct extent *extent;

		if (unlikely(event->kind == EVENT_FILE_BEGIN) && begin_extent(source, event) < 0)
			return -ENOMEM;
		extent = &source->extents[source->n_extents - 1];
		extent->end = MAX(extent->end, event->time);
		if (unlikely(event->kind == EVENT_CLOCK)) {
			extent->wall_start = extent->wall_start ?: event->wall_time;
			extent->wall_offset = event->wall_time - event->time;
		}
	}
	return source->pipeline ? pipeline_write(source->pipeline, events, count) : 0;
}

static bool is_chosen(const struct source *source, const struct file *file)
{
	const char *name = file->host ? host_name(file->host) : json_get_text(file->header, "host");

	return !source->chosen_host || strcmp(source->chosen_host, name ?: "") == 0;
}

int source_read_files(struct source *source, struct pipeline *pipeline)
{
	int r = 0;

	source->pipeline = pipeline;
	source->n_extents = 0;
	for (size_t i = 0; i < source->n_paths && r >= 0; i++)
		if (is_chosen(source, &source->files[i]))
			r = source->has_window
				    ? source_read_file(source, &source->files[i], measure, source)
				    : source_read_file(source, &source->files[i], pipeline_write,
						       pipeline);
	source->has_warned = true;
	return r < 0 || !pipeline ? r : pipeline_finish(pipeline);
}

static int log_empty_window(const struct source *source)
{
	uint64_t start = UINT64_MAX, end = 0;

	/* Several hosts are in no order of time. */
	for (size_t i = 0; i < source->n_extents; i++)
		if (source->extents[i].wall_start) {
			start = MIN(start, source->extents[i].wall_start);
			end = MAX(end, source->extents[i].end + source->extents[i].wall_offset);
		}
	if (end == 0)
		return log_error(ENODATA, "The trace does not tell the time of day, so only --last "
					  "can choose a part of it.");
	return log_error(ENODATA, "The trace has nothing in that window. It reaches from %s to %s.",
			 format_local_milliseconds(start).text,
			 format_local_milliseconds(end).text);
}

int source_read(struct source *source, event_sink_fn sink, void *userdata)
{
	CLEANUP(pipeline_done) struct pipeline pipeline = {};
	bool needs_range = source->has_window || source->n_paths != 1;
	int r = pipeline_init(&pipeline, needs_range ? &source->range : NULL, sink, userdata);

	r = r
		    ?: source->history ? history_input_read(source->history, &pipeline)
				       : source_read_files(source, &pipeline);
	source->coverage = pipeline.coverage;
	if (r >= 0 && source->has_window && !source->history && !pipeline.any &&
	    !source_summary_reach(source).last.end)
		return log_empty_window(source);
	return r == -ENOMEM && pipeline.sink_result >= 0 ? log_no_memory() : r;
}

/* Those of the history or of the FILEs, and then those of each host of a fleet. Any may be NULL. */
static struct summary_input *summaries_at(const struct source *source, size_t index)
{
	if (index > 0)
		return is_chosen(source, &source->files[index - 1])
			       ? source->files[index - 1].summaries
			       : NULL;
	return source->history ? history_input_summaries(source->history) : source->summaries;
}

int source_read_summaries(struct source *source, const struct summary_reading *reading)
{
	int r = 0;

	for (size_t i = 0; i <= source->n_paths && r >= 0; i++)
		r = summaries_at(source, i) ? summary_input_read(summaries_at(source, i), reading)
					    : 0;
	return MIN(r, 0);
}

struct summary_reach source_summary_reach(const struct source *source)
{
	for (size_t i = 0; i <= source->n_paths; i++)
		if (summaries_at(source, i))
			return summary_input_reach(summaries_at(source, i));
	return (struct summary_reach){};
}

struct window source_window(const struct source *source)
{
	return source->window;
}

void source_free(struct source *source)
{
	if (!source)
		return;
	history_input_free(source->history);
	summary_input_free(source->summaries);
	for (size_t i = 0; i < source->n_paths; i++) {
		json_object_put(source->files[i].header);
		summary_input_free(source->files[i].summaries);
		if (source->manifest)
			free(source->files[i].path);
		if (source->files[i].copy)
			fclose(source->files[i].copy);
	}
	json_object_put(source->manifest);
	free(source->extents);
	free(source);
}

const struct coverage *source_coverage(const struct source *source)
{
	return &source->coverage;
}

void source_choose_host(struct source *source, const char *name)
{
	source->chosen_host = name;
}

bool source_has_several_hosts(const struct source *source)
{
	for (size_t i = 1; i < source->n_paths && !source->chosen_host; i++)
		if (source->manifest ||
		    !headers_share_host(source->files[i].header, source->files[0].header))
			return true;
	return false;
}

bool source_is_corrupt(const struct source *source)
{
	for (size_t i = 0; i <= source->n_paths; i++)
		if (summaries_at(source, i) && summary_input_is_corrupt(summaries_at(source, i)))
			return true;
	return source->history ? history_input_is_corrupt(source->history) : source->corrupt;
}
