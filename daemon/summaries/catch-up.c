/* SPDX-License-Identifier: MIT */

#include "daemon/summaries/catch-up.h"

#include <fcntl.h>

#include "base/first-error.h"
#include "daemon/summaries/summarizer.h"
#include "history/history.h"

/* The open stretch, and one that was on its way to the disk. More would be a burden on the host. */
#define MAX_CATCH_UP (2 * NS_PER_MINUTE)

struct work {
	struct keeper *keeper;
	struct analyser analyser;
	int error;
};

static void store(void *userdata, struct summary *summary)
{
	struct work *work = userdata;

	/* The clocks' readings may leave a sliver after a clean stop. */
	if (summary->overview.duration - summary->overview.gap_time > CLOCK_TOLERANCE)
		record_error(work, keeper_store(work->keeper, summary));
	summary_free(summary);
}

static int analyse(void *userdata, const struct event *events, size_t count)
{
	struct work *work = userdata;

	if (work->keeper->is_stopping && *work->keeper->is_stopping)
		return -ECANCELED;
	return analyser_write(&work->analyser, events, count) ?: work->error;
}

/* By its name. 0 if no file is from before that time. */
static uint64_t last_file_end(int fd, uint64_t before)
{
	CLEANUP(free) struct stored_file *files = NULL;
	size_t count = 0;

	directory_list(fd, ANY_TRACES, &files, &count);
	while (count > 0 && (!files[count - 1].finished || files[count - 1].start >= before))
		count--;
	return count > 0 ? MIN(files[count - 1].start + files[count - 1].length + NAME_TOLERANCE,
			       before)
			 : 0;
}

int catch_up(struct keeper *keeper, const char *directory, uint64_t until, uint64_t stretch)
{
	CLEANUP(close) int fd = open(directory, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	CLEANUP(history_free) struct history *history = NULL;
	CLEANUP(pipeline_done) struct pipeline pipeline = {};
	struct work work = {keeper};
	struct summarizer summarizer = {&work.analyser, stretch, 0, store, &work};
	struct window window;
	int r;

	if (fd < 0)
		return -errno;
	window = (struct window){.until = last_file_end(fd, until)};
	window.since =
		MAX(keeper_newest_end(keeper), window.until - MIN(window.until, MAX_CATCH_UP));
	if (window.since >= window.until)
		return 0;
	summarizer_init(&summarizer);
	LIST_INSERT_HEAD(&work.analyser.users, &summarizer.user, link);

	r = analyser_start(&work.analyser) ?: history_open(fd, &window, NULL, &history);
	r = r ?: pipeline_init(&pipeline, history_range(history), analyse, &work);
	r = r ?: history_read(history, &pipeline, NULL, NULL) ?: pipeline_finish(&pipeline);
	analyser_stop(&work.analyser, 0);
	return r == -ECANCELED ? 0 : r;
}
