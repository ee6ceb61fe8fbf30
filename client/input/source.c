/* SPDX-License-Identifier: MIT */

#include "client/input/source.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>

#include "base/log.h"
#include "base/timestamp.h"
#include "client/input/history-input.h"
#include "client/input/manifest.h"
#include "client/input/member.h"
#include "client/input/pipe-copy.h"
#include "client/input/summary-files.h"
#include "client/input/trace-input.h"

struct file {
	char *path;              /* the source's own if it is of a fleet */
	const json_object *host; /* then, its entry in the manifest */
	FILE *copy;              /* if it is a pipe */
	json_object *header;     /* with several files, to put them in order */
	uint64_t start;
	struct summary_input *summaries; /* a fleet's host may have some */
};

/* How far the files of one boot reach. The wall times are 0 if they are not known. */
struct extent {
	struct boot_id boot;
	uint64_t start, end, wall_start, wall_offset;
};

struct source {
	struct history_input *history;
	struct summary_input *summaries; /* if the FILEs are those */
	struct window window;
	json_object *manifest;
	bool has_window, has_warned, corrupt;
	struct range range;
	uint64_t skip_to; /* a wall time, or 0 */
	struct coverage coverage;

	/* What the last reading has met. Without a pipeline, it only measures. */
	struct pipeline *pipeline;
	struct extent *extents;
	size_t n_extents;

	size_t n_paths;
	struct file files[];
};

static struct member member_of(const struct source *source, const struct file *file)
{
	return (struct member){file->host, source->n_paths > 1 ? file - source->files + 1 : 0};
}

static int read_file(struct source *source, const struct file *file, event_sink_fn sink,
		     void *userdata)
{
	struct member member = member_of(source, file);
	const struct read_options options = {source->has_warned, source->skip_to};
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

static int read_files(struct source *source, struct pipeline *pipeline)
{
	int r = 0;

	source->pipeline = pipeline;
	source->n_extents = 0;
	for (size_t i = 0; i < source->n_paths && r >= 0; i++)
		r = source->has_window
			    ? read_file(source, &source->files[i], measure, source)
			    : read_file(source, &source->files[i], pipeline_write, pipeline);
	source->has_warned = true;
	return r < 0 || !pipeline ? r : pipeline_finish(pipeline);
}

static int log_empty_window(const struct source *source)
{
	const struct extent *first = source->extents,
			    *last = first ? first + source->n_extents - 1 : NULL;

	if (!first || !first->wall_start)
		return log_error(ENODATA, "The trace does not tell the time of day, so only --last "
					  "can choose a part of it.");
	return log_error(ENODATA, "The trace has nothing in that window. It reaches from %s to %s.",
			 format_local_milliseconds(first->wall_start).text,
			 format_local_milliseconds(last->end + last->wall_offset).text);
}

int source_read(struct source *source, event_sink_fn sink, void *userdata)
{
	CLEANUP(pipeline_done) struct pipeline pipeline = {};
	bool needs_range = source->has_window || source->n_paths != 1;
	int r = pipeline_init(&pipeline, needs_range ? &source->range : NULL, sink, userdata);

	r = r
		    ?: source->history ? history_input_read(source->history, &pipeline)
				       : read_files(source, &pipeline);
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
		return source->files[index - 1].summaries;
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

static int take_beginning(void *userdata, const struct event *events, size_t count)
{
	struct file *file = userdata;

	if (!file->header) {
		file->header = json_object_get(events[0].header);
		file->start = events[0].time;
	}
	return SINK_SATISFIED;
}

static const char *creation_time(const struct file *file)
{
	return json_get_text(json_get(file->header, "metadata", json_type_object), "creation_time")
		       ?: "";
}

static bool comes_before(const struct file *a, const struct file *b)
{
	struct boot_id first = header_boot_id(a->header), second = header_boot_id(b->header);

	if (boot_id_equal(&first, &second))
		return a->start < b->start;
	return (strcmp(json_get_text(a->header, "host") ?: "",
		       json_get_text(b->header, "host") ?: "")
			?: strcmp(creation_time(a), creation_time(b))) < 0;
}

/* By insertion, since a clock that was set can make the order inconsistent. */
static int put_in_order(struct source *source)
{
	for (size_t i = 0; i < source->n_paths; i++) {
		int r = read_file(source, &source->files[i], take_beginning, &source->files[i]);
		struct file file = source->files[i];
		size_t at = i;

		if (r < 0)
			return r;
		/* Without a boot's id, they may overlap or only share a clock reading. */
		if (json_get_text(json_get(file.header, "metadata", json_type_object),
				  "imported_from"))
			return log_error(EINVAL,
					 "%s is from another program, so it cannot be joined with "
					 "other files.",
					 file.path);
		for (; at > 0 && comes_before(&file, &source->files[at - 1]); at--)
			source->files[at] = source->files[at - 1];
		source->files[at] = file;
	}
	return 0;
}

/* Goes back through the boots, and the reboots between them, until that much time has passed. */
static int find_last(struct source *source, uint64_t length)
{
	const struct extent *extent;
	uint64_t wall_end = 0;
	int r = read_files(source, NULL);

	if (r < 0 || source->n_extents == 0)
		return r;
	for (extent = source->extents; extent < source->extents + source->n_extents; extent++)
		wall_end = MAX(wall_end, extent->end + extent->wall_offset);
	if (source_has_several_hosts(source)) {
		source->range = (struct range){wall_end - MIN(wall_end, length), NO_END};
		return 0;
	}
	for (extent--; extent > source->extents; extent--) {
		uint64_t earlier_end = extent[-1].end + extent[-1].wall_offset;
		uint64_t passed = extent->end - extent->start + extent->wall_start -
				  MIN(earlier_end, extent->wall_start);

		if (passed >= length)
			break;
		length -= passed;
	}
	source->range =
		(struct range){extent->end - MIN(extent->end, length), NO_END, true, extent->boot};
	source->skip_to = source->n_paths == 1 ? source->range.since + extent->wall_offset : 0;
	return 0;
}

static int take_first_clock(void *userdata, const struct event *events, size_t count)
{
	uint64_t *wall_time = userdata;

	for (size_t i = 0; i < count && !*wall_time; i++)
		*wall_time = events[i].kind == EVENT_CLOCK ? events[i].wall_time : 0;
	return *wall_time ? SINK_SATISFIED : 0;
}

/* A time without a date belongs to the files, which a directory's names say as well. */
static int place_window(struct source *source, const char *directory,
			const struct window_options *options, struct window *window)
{
	CLEANUP(free) struct stored_file *stored = NULL;
	uint64_t first = 0, last = 0;
	struct window summaries;
	size_t count = 0;
	int r = 0;

	if (!window_lacks_date(options))
		return window_place(options, 0, 0, window);
	if (source->manifest) {
		first = last = manifest_window(source->manifest).since;
	} else if (directory) {
		r = list_stored_files(directory, &stored, &count);
		count = directory_drop_copies(stored, count);
		first = count ? stored[0].start : 0;
		last = count ? stored[count - 1].start : 0;
		summaries = summaries_reach(directory);
		/* Of their days, only the one up to the end counts. */
		if (summaries.until > NS_PER_DAY)
			first = MIN(
				first ?: UINT64_MAX,
				MAX(summaries.since, summaries.until - NS_PER_DAY + NS_PER_HOUR));
	} else if (source->n_paths > 0) {
		r = read_file(source, &source->files[0], take_first_clock, &first);
		if (r >= 0 && source->n_paths > 1)
			r = read_file(source, &source->files[source->n_paths - 1], take_first_clock,
				      &last);
	}
	return r ?: window_place(options, first, MAX(first, last), window);
}

static bool is_directory(const char *path)
{
	struct stat status;

	return stat(path, &status) == 0 && S_ISDIR(status.st_mode);
}

static int add_members(struct source *source, const char *directory)
{
	json_object *hosts = manifest_hosts(source->manifest);

	for (size_t i = 0; i < json_length(hosts); i++) {
		json_object *host = json_object_array_get_idx(hosts, i);
		CLEANUP(free) char *path = host_file_path(directory, host);

		if (!path)
			return log_no_memory();
		if (access(path, F_OK) < 0)
			host_set_state(host, HOST_FAILED, NULL);
		if (host_has_file(host))
			source->files[source->n_paths++] = (struct file){TAKE(path), host};
	}
	return 0;
}

static int open_fleet(struct source *source, const char *directory)
{
	struct host_names missing;
	int r = add_members(source, directory);

	if (r < 0)
		return r;
	if (source->n_paths == 0)
		return log_error(ENOENT, "%s holds no host's file. Its " MANIFEST_NAME " says why.",
				 directory);
	missing = name_hosts(source->manifest, host_lacks_file);
	if (missing.count > 0)
		log_warning(0, "%s lacks %zu of its %zu hosts: %s.", directory, missing.count,
			    missing.count + source->n_paths, missing.text);
	return 0;
}

static int open_files(struct source *source, const struct source_request *request)
{
	bool again = request->again || request->n_paths > 1 ||
		     (request->window && request->window->last) ||
		     (request->options && window_lacks_date(request->options));
	int r = 0;

	source->n_paths = request->n_paths;
	for (size_t i = 0; i < request->n_paths && r >= 0; i++) {
		source->files[i].path = request->paths[i];
		r = again ? copy_if_pipe(request->paths[i], &source->files[i].copy) : 0;
	}
	return r < 0 || request->n_paths == 1 ? r : put_in_order(source);
}

static int choose_range(struct source *source, const struct window *window)
{
	uint64_t end = source->manifest ? manifest_window(source->manifest).until : 0;

	/* Without a window, the range still takes out the time that several files share. */
	source->range = (struct range){window->since, window->until, !source->has_window};
	/* An endless window goes on through later files, whatever their clocks show. */
	if (!window->last && (source->n_paths == 1 || window->until != NO_END))
		source->skip_to = window->since;
	if (window->last && source->manifest)
		source->range.since = end - MIN(end, window->last);
	return window->last && !source->manifest ? find_last(source, window->last) : 0;
}

static int open_fleet_summaries(struct source *source, const char *directory)
{
	struct window window = source->has_window
				       ? (struct window){source->range.since, source->range.until}
				       : manifest_window(source->manifest);
	int r = 0;

	for (struct file *file = source->files; file < source->files + source->n_paths && r >= 0;
	     file++) {
		CLEANUP(free) char *path = host_summary_path(directory, file->host);

		if (host_has_summaries(file->host))
			r = path ? summary_files_open(&path, 1, window, member_of(source, file),
						      &file->summaries)
				 : log_no_memory();
	}
	return r;
}

static int warn_of_summaries(const json_object *manifest)
{
	struct host_names names = name_hosts(manifest, host_has_summaries);

	if (names.count > 0)
		log_warning(0,
			    "This needs events, and leaves out the time of which %s sent only "
			    "summaries.",
			    names.text);
	return 0;
}

int source_open(const struct source_request *request, struct source **ret)
{
	struct window window =
		request->window ? *request->window : (struct window){.until = NO_END};
	const char *only = request->n_paths == 1 ? request->paths[0] : NULL,
		   *directory = request->directory;
	CLEANUP(json_object_put) json_object *manifest = NULL;
	CLEANUP(source_free) struct source *source = NULL;
	int r = only && manifest_exists(only) ? manifest_load(only, &manifest) : 0;

	if (r < 0)
		return r;
	source = calloc(1, sizeof(*source) +
				   (request->n_paths + json_length(manifest_hosts(manifest))) *
					   sizeof(struct file));
	if (!source)
		return log_no_memory();
	source->has_window = request->window;
	source->manifest = json_object_get(manifest);

	if (request->summaries != SUMMARIES_NEVER &&
	    are_summary_files(request->paths, request->n_paths)) {
		source->window = window;
		r = summary_files_place(request->paths, request->n_paths, request->options,
					request->window ? &source->window : NULL,
					&source->summaries);
		if (r >= 0)
			*ret = TAKE(source);
		return r;
	}
	if (manifest)
		r = open_fleet(source, only);
	else if (only && is_directory(only))
		directory = only; /* whose names spare us reading what is outside the window */
	else if (request->n_paths > 0)
		r = open_files(source, request);
	if (r >= 0 && request->window && request->options)
		r = place_window(source, directory, request->options, &window);
	if (r >= 0)
		r = source->n_paths > 0 ? choose_range(source, &window)
					: history_input_open(request->socket, directory, &window,
							     request->summaries, &source->history);
	if (r >= 0 && manifest)
		r = request->summaries == SUMMARIES_NEVER ? warn_of_summaries(manifest)
							  : open_fleet_summaries(source, only);
	if (r >= 0 && request->summaries == SUMMARIES_ONLY && !source->history)
		r = log_error(
			EINVAL,
			"--source summaries needs the daemon's files, or a directory of them.");
	if (r < 0)
		return r;
	if (source->history)
		source->range = history_input_range(source->history);
	source->window = window;
	*ret = TAKE(source);
	return 0;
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

bool source_has_several_hosts(const struct source *source)
{
	for (size_t i = 1; i < source->n_paths; i++)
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
