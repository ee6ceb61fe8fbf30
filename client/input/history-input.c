/* SPDX-License-Identifier: MIT */

#include "client/input/history-input.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>

#include "base/log.h"
#include "base/process.h"
#include "base/timestamp.h"
#include "client/input/daemon-link.h"
#include "client/input/messages.h"
#include "client/input/trace-input.h"
#include "control/protocol.h"

#define HOLES_SHOWN 10

struct history_input {
	char *directory;
	int fd;
	struct window window;
	struct present present; /* zeros without a daemon */
	struct history *history;
	bool has_warned, corrupt;
};

static int on_trouble(void *userdata, const struct stored_file *file,
		      const struct trace_outcome *outcome)
{
	struct history_input *input = userdata;
	int r = input->has_warned ? 0 : log_stored_file_trouble(input->directory, file, outcome);

	input->corrupt |= counts_as_corrupt(outcome);

	return r;
}

static struct present present_from_reply(const json_object *reply)
{
	struct present present = {.moment = {header_boot_id(reply),
					     json_get_number(reply, "time_ns"),
					     json_get_number(reply, "wall_time_ns")}};

	snprintf(present.open_file.text, sizeof(present.open_file.text), "%s",
		 basename(json_get_text(reply, "current_file") ?: ""));
	return present;
}

static void warn_of_holes(const struct coverage *coverage, uint64_t now)
{
	for (size_t i = 0; i < MIN(coverage->n_holes, HOLES_SHOWN); i++) {
		const struct hole *hole = &coverage->holes[i];
		bool future = now && hole->until > now && hole->since + NS_PER_SEC > now &&
			      hole->since < now + NS_PER_SEC;

		log_warning(0, "%s is missing, from %s to %s: %s.",
			    format_duration(hole->until - hole->since).text,
			    format_local_milliseconds(hole->since).text,
			    format_local_milliseconds(hole->until).text,
			    hole->reason == LOSS_REBOOT ? "the host rebooted"
			    : future                    ? "it has not happened yet"
							: "no file holds it");
	}
	if (coverage->n_holes > HOLES_SHOWN)
		log_warning(0, "%zu more parts are missing.", coverage->n_holes - HOLES_SHOWN);
	if (coverage->repeats)
		log_warning(0,
			    "The clock was set back, and showed these times more than once. Each "
			    "stretch is included, with a gap between them.");
}

static void explain_what_is_kept(const struct stored_file *files, size_t count, uint64_t wanted,
				 uint64_t now)
{
	uint64_t first = UINT64_MAX, last = 0, before = 0, after = UINT64_MAX;

	for (const struct stored_file *file = files; file < files + count; file++) {
		uint64_t end = file->start + file->length;

		first = MIN(first, file->start);
		last = MAX(last, end);
		if (file->start <= wanted)
			before = MAX(before, end);
		else
			after = MIN(after, file->start);
	}
	if (before > 0 && before < after && after < UINT64_MAX)
		log_error(0, "The files reach from %s to %s, but hold nothing from %s to %s.",
			  format_local_time(first).text, format_local_time(last).text,
			  format_local_time(before).text, format_local_time(after).text);
	else
		log_error(0, "The files reach from %s to %s.", format_local_time(first).text,
			  format_local_time(last).text);
	if (wanted > now && wanted < now + NS_PER_DAY)
		log_info("A time without a date is today's. 'yesterday 14:03' is a time too.");
}

static int log_not_kept(int fd, const char *directory, const struct window *window)
{
	CLEANUP(free) struct stored_file *files = NULL;
	uint64_t now = wall_time();
	size_t count = 0;
	int r;

	r = list_stored_files(directory, &files, &count);
	if (r < 0)
		return r;
	if (count == 0)
		return log_error(ENOENT, "%s holds none of tracerd's rotating files.", directory);

	for (size_t i = 0; i < count; i++)
		measure_unfinished(fd, &files[i]);
	if (window->last)
		log_error(0, "Nothing is kept of the last %s.", format_duration(window->last).text);
	else if (window->until == NO_END)
		log_error(0, "Nothing is kept since %s.", format_local_time(window->since).text);
	else
		log_error(0, "Nothing is kept from %s to %s.",
			  format_local_time(window->since).text,
			  format_local_time(window->until).text);
	explain_what_is_kept(files, count, window->last ? now : window->since, now);
	return -ENODATA;
}

static void note_if_not_writing(const struct history_input *input)
{
	if (input->present.moment.time && !*input->present.open_file.text)
		log_info("tracerd is not writing files now. 'tracectl status' says why.");
}

int history_input_read(struct history_input *input, struct pipeline *pipeline)
{
	struct window window = history_window(input->history);
	struct coverage *coverage = &pipeline->coverage;
	int r = history_read(input->history, pipeline, on_trouble, input)
			?: pipeline_finish(pipeline);

	coverage_finish(coverage, window.since, window.until);
	if (r < 0 || input->has_warned)
		return r;
	input->has_warned = true;
	if (coverage->any)
		warn_of_holes(coverage, input->present.moment.wall_time);
	else
		r = log_not_kept(input->fd, input->directory, &input->window);
	note_if_not_writing(input);
	return r;
}

const struct range *history_input_range(const struct history_input *input)
{
	return history_range(input->history);
}

bool history_input_is_corrupt(const struct history_input *input)
{
	return input->corrupt;
}

int history_input_open(const char *socket, const char *directory, const struct window *window,
		       struct history_input **ret)
{
	CLEANUP(history_input_free) struct history_input *input = NULL;
	CLEANUP(json_object_put) json_object *reply = NULL;
	int r = directory ? 0 : daemon_call(socket, INTERFACE ".Flush", &reply);

	if (r < 0 && r != -EACCES)
		log_info("The files in " DEFAULT_DIRECTORY " can be read without it; see --help.");
	if (r < 0)
		return r;
	input = malloc(sizeof(*input));
	if (!input)
		return log_no_memory();
	directory = directory ?: json_get_text(reply, "directory") ?: DEFAULT_DIRECTORY;
	*input = (struct history_input){strdup(directory), -1, *window, present_from_reply(reply)};
	if (!input->directory)
		return log_no_memory();

	raise_file_limit();
	input->fd = open(directory, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	r = input->fd < 0 ? -errno
			  : history_open(input->fd, window, reply ? &input->present : NULL,
					 &input->history);
	if (r < 0) {
		log_unreadable(directory, r);
		note_if_not_writing(input);
		return r;
	}
	*ret = TAKE(input);
	return 0;
}

void history_input_free(struct history_input *input)
{
	if (!input)
		return;
	history_free(input->history);
	close_fd(input->fd);
	free(input->directory);
	free(input);
}

json_object *holes_to_json(const struct coverage *coverage)
{
	json_object *list = json_object_new_array();

	for (size_t i = 0; i < MIN(coverage->n_holes, MAX_LISTED_HOLES); i++) {
		const struct hole *hole = &coverage->holes[i];
		json_object *entry = json_object_new_object();

		json_set_text(entry, "start", format_rfc3339(hole->since).text);
		json_set_text(entry, "end", format_rfc3339(hole->until).text);
		json_set_number(entry, "duration_ns", hole->until - hole->since);
		json_set_text(entry, "reason", loss_reason_names[hole->reason]);
		json_append(list, entry);
	}
	return list;
}
