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
#include "client/input/trace-input.h"
#include "stream/joiner.h"

struct file {
	char *path;              /* the source's own if it is of a fleet */
	const json_object *host; /* then, its entry in the manifest */
	FILE *copy;              /* if it is a pipe */
	json_object *header;     /* with several files, to put them in order */
	uint64_t start;
};

struct source {
	struct history_input *history;
	json_object *manifest;
	size_t n_paths;
	bool has_window, in_own_time, has_warned, corrupt;
	struct window window;
	struct file files[];
};

/* How far the files reach. */
struct extent {
	uint64_t end, wall_start, wall_offset;
};

/* The sink's errors are told from ours by being the same as what it last returned. */
struct relay {
	event_sink_fn sink;
	void *userdata;
	int result;
	struct extent extent;
	bool any;
};

static int relay_events(void *userdata, const struct event *events, size_t count)
{
	struct relay *relay = userdata;

	relay->any |= count > 0;
	relay->result = relay->sink(relay->userdata, events, count);
	return relay->result;
}

static int measure(void *userdata, const struct event *events, size_t count)
{
	struct extent *extent = userdata;

	for (size_t i = 0; i < count; i++) {
		if (events[i].kind == EVENT_CLOCK) {
			extent->wall_start = extent->wall_start ?: events[i].wall_time;
			extent->wall_offset = events[i].wall_time - events[i].time;
		}
		extent->end = events[i].time;
	}
	return 0;
}

static int read_file(struct source *source, const struct file *file, event_sink_fn sink,
		     void *userdata)
{
	struct member member = {file->host, source->n_paths > 1 ? file - source->files + 1 : 0,
				sink, userdata};
	struct input_report report = {};
	int r;

	if (file->host) {
		sink = member_write;
		userdata = &member;
	}

	if (file->copy) {
		lseek(fileno(file->copy), 0, SEEK_SET);
		r = read_open_trace(fileno(file->copy), file->path, sink, userdata,
				    source->has_warned, &report);
	} else {
		r = read_traces(file->path, sink, userdata, source->has_warned, &report);
	}
	source->corrupt |= report.corrupt;
	/* What is wrong with one host's file has been said, and should not hide the others. */
	if (r < 0 && member.number > 0 && member.result >= 0) {
		source->corrupt = true;
		return 0;
	}
	return r;
}

/* Several files may overlap, which a clipper with no range takes out. */
static int read_joined(struct source *source, event_sink_fn sink, void *userdata)
{
	CLEANUP(clipper_free) struct clipper *clipper = NULL;
	CLEANUP(joiner_free) struct joiner *joiner = NULL;
	int r = joiner_new(sink, userdata, &joiner)
			?: clipper_new(0, NO_END, joiner_write, joiner, &clipper);

	if (r < 0)
		return r;
	clipper_ignore_wall_clock(clipper);
	for (size_t i = 0; i < source->n_paths && r >= 0; i++)
		r = source->n_paths > 1
			    ? read_file(source, &source->files[i], clipper_write, clipper)
			    : read_file(source, &source->files[i], joiner_write, joiner);
	source->has_warned = true;
	return r ?: clipper_finish(clipper) ?: joiner_finish(joiner);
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
		/* Without a boot's id, nothing says whether they overlap or only share a clock
		 * reading. */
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

static int measure_and_clip(void *userdata, const struct event *events, size_t count)
{
	struct relay *relay = userdata;

	measure(&relay->extent, events, count);
	return relay->sink(relay->userdata, events, count);
}

/* Joined again, since a clock that was set back can give more than one stretch. */
static int read_window(struct source *source, struct relay *out)
{
	CLEANUP(clipper_free) struct clipper *clipper = NULL;
	CLEANUP(joiner_free) struct joiner *joiner = NULL;
	struct relay in = {clipper_write};
	int r;

	r = joiner_new(relay_events, out, &joiner)
		    ?: clipper_new(source->window.since, source->window.until, joiner_write, joiner,
				   &clipper);
	if (r < 0)
		return r;
	if (source->in_own_time)
		clipper_ignore_wall_clock(clipper);
	in.userdata = clipper;
	r = read_joined(source, measure_and_clip, &in);
	r = r ?: clipper_finish(clipper) ?: joiner_finish(joiner);
	if (r < 0 || out->any)
		return r;
	if (!in.extent.wall_start)
		return log_error(ENODATA, "The trace does not tell the time of day, so only --last "
					  "can choose a part of it.");
	return log_error(ENODATA, "The trace has nothing in that window. It reaches from %s to %s.",
			 format_local_milliseconds(in.extent.wall_start).text,
			 format_local_milliseconds(in.extent.end + in.extent.wall_offset).text);
}

int source_read(struct source *source, event_sink_fn sink, void *userdata)
{
	struct relay relay = {sink, userdata};
	int r;

	if (source->history)
		return history_input_read(source->history, sink, userdata);
	r = source->has_window ? read_window(source, &relay)
			       : read_joined(source, relay_events, &relay);
	return r == -ENOMEM && relay.result >= 0 ? log_no_memory() : r;
}

static int find_last(struct source *source)
{
	struct extent extent = {};
	int r = read_joined(source, measure, &extent);

	source->window.since = extent.end - MIN(extent.end, source->window.last);
	source->in_own_time = true;
	return r;
}

static int measure_beginning(void *userdata, const struct event *events, size_t count)
{
	const struct extent *extent = userdata;

	measure(userdata, events, count);
	return extent->wall_start ? SINK_SATISFIED : 0;
}

int source_date_window(struct source *source, const struct window_options *options)
{
	struct extent extent = {};
	int r = 0;

	if (source->manifest)
		extent.wall_start = manifest_window(source->manifest).since;
	else if (!source->history)
		r = read_file(source, &source->files[0], measure_beginning, &extent);
	return r < 0 || !extent.wall_start
		       ? r
		       : window_resolve_after(options, extent.wall_start, &source->window);
}

static bool is_directory(const char *path)
{
	struct stat status;

	return stat(path, &status) == 0 && S_ISDIR(status.st_mode);
}

static struct source *source_new(size_t capacity, const struct window *window)
{
	struct source *source = calloc(1, sizeof(*source) + capacity * sizeof(struct file));

	if (source) {
		source->has_window = window;
		source->window = window ? *window : (struct window){.until = NO_END};
	}
	return source;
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

static int open_fleet(const char *directory, const struct window *window, struct source **ret)
{
	CLEANUP(json_object_put) json_object *manifest = NULL;
	CLEANUP(source_free) struct source *source = NULL;
	struct host_names missing;
	uint64_t end;
	int r = manifest_load(directory, &manifest);

	if (r < 0)
		return r;
	source = source_new(json_length(manifest_hosts(manifest)), window);
	if (!source)
		return log_no_memory();
	source->manifest = json_object_get(manifest);
	r = add_members(source, directory);
	if (r < 0)
		return r;
	if (source->n_paths == 0)
		return log_error(ENOENT, "%s holds no host's file. Its " MANIFEST_NAME " says why.",
				 directory);
	missing = name_hosts(manifest, host_lacks_file);
	if (missing.count > 0)
		log_warning(0, "%s lacks %zu of its %zu hosts: %s.", directory, missing.count,
			    missing.count + source->n_paths, missing.text);
	end = manifest_window(manifest).until;
	if (source->window.last)
		source->window.since = end - MIN(end, source->window.last);
	*ret = TAKE(source);
	return 0;
}

int source_open(const char *socket, char *const *paths, size_t n_paths, const struct window *window,
		bool again, struct source **ret)
{
	CLEANUP(source_free) struct source *source = NULL;
	bool wants_last = window && window->last;
	int r = 0;

	if (n_paths == 1 && manifest_exists(paths[0]))
		return open_fleet(paths[0], window, ret);
	source = source_new(n_paths, window);
	if (!source)
		return log_no_memory();
	for (size_t i = 0; i < n_paths; i++)
		source->files[i].path = paths[i];
	source->n_paths = n_paths;

	/* There, the names spare us reading what is outside the window. */
	if (n_paths == 0 || (n_paths == 1 && is_directory(paths[0]))) {
		r = history_input_open(socket, n_paths ? paths[0] : NULL, &source->window,
				       &source->history);
	} else {
		for (size_t i = 0; i < n_paths && r >= 0 && (again || wants_last || n_paths > 1);
		     i++)
			r = copy_if_pipe(paths[i], &source->files[i].copy);
		if (r >= 0 && n_paths > 1)
			r = put_in_order(source);
		if (r >= 0 && wants_last)
			r = find_last(source);
	}
	if (r >= 0)
		*ret = TAKE(source);
	return r;
}

void source_free(struct source *source)
{
	if (!source)
		return;
	history_input_free(source->history);
	for (size_t i = 0; i < source->n_paths; i++) {
		json_object_put(source->files[i].header);
		if (source->manifest)
			free(source->files[i].path);
		if (source->files[i].copy)
			fclose(source->files[i].copy);
	}
	json_object_put(source->manifest);
	free(source);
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
	return source->history ? history_input_is_corrupt(source->history) : source->corrupt;
}
