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

struct history_input {
	char *directory;
	int fd;
	struct window window;
	struct present present;          /* zeros without a daemon */
	struct history *history;         /* NULL if summaries stand for all of the window */
	struct summary_input *summaries; /* or NULL */
	bool has_warned, corrupt;
	enum summary_use use;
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

static void point_to_summaries(const struct history_input *input)
{
	struct window reach = summaries_reach(input->directory);

	if (reach.until > 0)
		log_info("Summaries reach from %s to %s%s", format_local_time(reach.since).text,
			 format_local_time(reach.until).text,
			 input->use == SUMMARIES_NEVER ? ". Only report, why, stalls and diff read "
							 "them, and not by CPU or span."
						       : ", but hold none of that time.");
}

static bool passes_over_summaries(const struct history_input *input, struct window window)
{
	uint64_t oldest = summaries_reach(input->directory).since;

	return oldest > 0 &&
	       MAX(oldest, window.since) + 2 * NAME_TOLERANCE < history_reach(input->history).since;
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
	struct coverage *coverage = &pipeline->coverage;
	struct window window;
	int r;

	if (!input->history)
		return 0;
	window = history_window(input->history);
	r = history_read(input->history, pipeline, on_trouble, input) ?: pipeline_finish(pipeline);
	coverage_finish(coverage, window.since, window.until);
	if (r < 0 || input->has_warned)
		return r;
	input->has_warned = true;
	if (!coverage->any && input->summaries && window.until > window.since + CLOCK_TOLERANCE)
		coverage_add_hole(coverage,
				  (struct hole){window.since, window.until, LOSS_UNRECORDED});
	if (coverage->any || input->summaries) {
		warn_of_holes(coverage, input->present.moment.wall_time);
		if (input->use == SUMMARIES_NEVER && passes_over_summaries(input, window))
			point_to_summaries(input);
	} else {
		r = log_not_kept(input->fd, input->directory, &input->window);
		point_to_summaries(input);
	}
	note_if_not_writing(input);
	return r;
}

struct range history_input_range(const struct history_input *input)
{
	return input->history ? *history_range(input->history) : (struct range){};
}

struct summary_input *history_input_summaries(const struct history_input *input)
{
	return input->summaries;
}

bool history_input_is_corrupt(const struct history_input *input)
{
	return input->corrupt;
}

/* The events go on from where the summaries end. */
static int choose_summaries(struct history_input *input, enum summary_use use, const char *socket,
			    const json_object *reply)
{
	uint64_t now = input->present.moment.wall_time;
	int r = plan_summaries(
		&(struct summary_request){use, input->directory, input->history, input->window,
					  socket, now,
					  json_get_number(reply, "unsummarized_since_ns")},
		&input->summaries);
	struct window rest = {.until = input->window.until};

	if (r >= 0 && !input->summaries && use == SUMMARIES_ONLY) {
		r = log_error(ENODATA, "No summary in %s is of that window.", input->directory);
		point_to_summaries(input);
	}
	if (r < 0 || !input->summaries)
		return r;
	history_free(TAKE(input->history));
	rest.since = summary_input_reach(input->summaries).last.end;
	if (use == SUMMARIES_ONLY || rest.since + CLOCK_TOLERANCE >= MIN(rest.until, now ?: NO_END))
		return 0;
	r = history_open(input->fd, &rest, reply ? &input->present : NULL, &input->history);
	return r < 0 ? log_unreadable(input->directory, r) : 0;
}

int history_input_open(const char *socket, const char *directory, const struct window *window,
		       enum summary_use use, struct history_input **ret)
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
	input->use = use;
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
	r = use == SUMMARIES_NEVER ? 0 : choose_summaries(input, use, socket, reply);
	if (r >= 0)
		*ret = TAKE(input);
	return r;
}

void history_input_free(struct history_input *input)
{
	if (!input)
		return;
	history_free(input->history);
	summary_input_free(input->summaries);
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
