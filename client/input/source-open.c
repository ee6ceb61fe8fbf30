/* SPDX-License-Identifier: MIT */

#include <errno.h>
#include <string.h>
#include <sys/stat.h>

#include "base/log.h"
#include "base/timestamp.h"
#include "client/input/pipe-copy.h"
#include "client/input/source-parts.h"
#include "client/input/summary-files.h"
#include "client/input/trace-input.h"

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
		int r = source_read_file(source, &source->files[i], take_beginning,
					 &source->files[i]);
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
	int r = source_read_files(source, NULL);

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
		r = source_read_file(source, &source->files[0], take_first_clock, &first);
		if (r >= 0 && source->n_paths > 1)
			r = source_read_file(source, &source->files[source->n_paths - 1],
					     take_first_clock, &last);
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
	source->clock_rate = request->clock_rate;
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
