/* SPDX-License-Identifier: MIT */

#include "history/history.h"

#include <errno.h>
#include <string.h>

struct history {
	int directory_fd;
	struct window window;
	struct range range;
	struct present present;
	struct stored_file *files;
	int *fds; /* or why not */
	size_t count, n_spare;

	/* While it is being read. */
	struct clipper *clipper;
	trouble_fn on_trouble;
	void *userdata;
	bool in_present_boot, reached_present;
};

static int open_files(struct history *history)
{
	/* Any that are beyond the limit on descriptors wait for their turn. */
	size_t most = sysconf(_SC_OPEN_MAX) / 2;

	history->fds = calloc(history->count + 1, sizeof(*history->fds));
	if (!history->fds)
		return -ENOMEM;
	for (size_t i = 0; i < history->count; i++)
		history->fds[i] =
			i < most ? directory_open_file(history->directory_fd, &history->files[i])
				 : -EMFILE;
	return 0;
}

int history_open(int directory_fd, const struct window *window, const struct present *present,
		 struct history **ret)
{
	CLEANUP(history_free) struct history *history = calloc(1, sizeof(*history));
	size_t count;
	int r;

	if (!history)
		return -ENOMEM;
	history->directory_fd = directory_fd;
	history->window = *window;
	if (present)
		history->present = *present;

	r = directory_list(directory_fd, ANY_TRACES, &history->files, &count);
	if (r < 0)
		return r;
	count = directory_drop_copies(history->files, count);
	if (window->last) {
		struct moment start;

		history->count = select_last(directory_fd, history->files, count, window->last,
					     present ? &present->moment : NULL, &start);
		history->window = (struct window){start.wall_time, NO_END};
		history->range = (struct range){start.time, NO_END, true, start.boot};
	} else {
		history->range = (struct range){window->since, window->until};
		history->count = select_range(history->files, count, window,
					      history->present.moment.wall_time, &history->n_spare);
	}
	r = open_files(history);
	if (r < 0)
		return r;
	*ret = TAKE(history);
	return 0;
}

void history_free(struct history *history)
{
	if (!history)
		return;
	for (size_t i = 0; history->fds && i < history->count; i++)
		close_fd(history->fds[i]);
	free(history->fds);
	free(history->files);
	free(history);
}

/* The daemon goes on writing, but what it has written since the present is not part of it. */
static int take_from_file(void *userdata, const struct event *events, size_t count)
{
	struct history *history = userdata;
	const struct moment *present = &history->present.moment;
	int r;

	if (events[0].kind == EVENT_FILE_BEGIN) {
		struct boot_id boot = header_boot_id(events[0].header);

		history->in_present_boot = present->time && boot_id_equal(&boot, &present->boot);
	}
	while (history->in_present_boot && count > 0 && events[count - 1].time > present->time) {
		history->reached_present = true;
		count--;
	}
	r = clipper_write(history->clipper, events, count);
	if (r == 0 &&
	    (history->reached_present || clipper_is_past(history->clipper, MAX_STEP_IN_FILE)))
		return SINK_SATISFIED;
	return r;
}

static int read_file(struct history *history, struct stored_file *file, int opened)
{
	CLEANUP(close)
	int late = opened == -EMFILE ? directory_open_file(history->directory_fd, file) : -1;
	int fd = opened == -EMFILE ? late : opened;
	struct trace_outcome outcome = {.error = fd};
	bool is_open = strcmp(file->name.text, history->present.open_file.text) == 0;
	int r;

	/* Retention has deleted it since it was listed, so its time becomes a gap. */
	if (fd == -ENOENT)
		return 0;
	history->reached_present = false;
	lseek(fd, 0, SEEK_SET);
	/* Only the first file's clock is sure to be the one that an endless window goes by. */
	if (file == history->files ||
	    (history->window.until != NO_END && !clipper_awaits_gap_counts(history->clipper)))
		trace_skip_to(fd, history->window.since);
	r = fd < 0 ? 0 : trace_read(read_from_fd, &fd, take_from_file, history, &outcome);
	if (r < 0)
		return r;

	/* A file that is being written has no end yet, and may have been quiet for a while. */
	if (is_open && outcome.error == ERROR_CUT_OFF)
		history->reached_present = true;
	else if (outcome.error < 0 && (file->finished || file->size > 0) && history->on_trouble)
		r = history->on_trouble(history->userdata, file, &outcome);
	return r
		       ?: clipper_end_file(history->clipper, history->reached_present
								     ? history->present.moment.time
								     : 0);
}

int history_read(struct history *history, struct pipeline *pipeline, trouble_fn on_trouble,
		 void *userdata)
{
	int r = 0;

	history->clipper = pipeline->clipper;
	history->on_trouble = on_trouble;
	history->userdata = userdata;
	for (size_t i = 0; r >= 0 && i < history->count; i++)
		if (i < history->count - history->n_spare ||
		    clipper_awaits_gap_counts(history->clipper))
			r = read_file(history, &history->files[i], history->fds[i]);
	return r;
}

static uint64_t start_of(const struct history *history, size_t index)
{
	struct stored_file file = history->files[index];
	struct moment start;

	return find_moment(history->directory_fd, &file, false, &start) ? start.wall_time
									: file.start + file.length;
}

struct history_reach history_reach(const struct history *history)
{
	struct history_reach reach = {NO_END, NO_END, NO_END};
	const struct stored_file *files = history->files;
	size_t count = history->count - history->n_spare, unbroken = 0;

	if (count == 0)
		return reach;
	for (size_t i = 0; i < count; i++) {
		unbroken = i > 0 && files[i].sequence > files[i - 1].sequence + 1 ? i : unbroken;
		reach.bytes += files[i].size;
	}
	reach.since = start_of(history, 0);
	reach.unbroken_since = unbroken > 0 ? start_of(history, unbroken) : reach.since;
	if (files[count - 1].finished)
		reach.until = files[count - 1].start + files[count - 1].length;
	return reach;
}

const struct range *history_range(const struct history *history)
{
	return &history->range;
}

struct window history_window(const struct history *history)
{
	const struct window *window = &history->window;

	return (struct window){window->since, window->until == NO_END
						      ? history->present.moment.wall_time
						      : window->until};
}
