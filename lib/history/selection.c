/* SPDX-License-Identifier: MIT */

#include "history/selection.h"

#include <string.h>

#include "codec/codec.h"

#define MAX_SPARE_FILES 16

bool file_may_overlap(const struct stored_file *file, uint64_t since, uint64_t until)
{
	return file->start - MIN(file->start, NAME_TOLERANCE) < until &&
	       (!file->finished || file->start + file->length + NAME_TOLERANCE > since);
}

size_t select_range(struct stored_file *files, size_t count, const struct window *window,
		    uint64_t now, size_t *ret_spare)
{
	bool endless = window->until == NO_END;
	/* Stop at the present: a file written while the clock was years ahead must not match. */
	uint64_t until = endless && window->since < now ? now : window->until;
	size_t kept = 0, after = count;

	for (size_t i = 0; i < count; i++)
		if ((endless && kept > 0) || file_may_overlap(&files[i], window->since, until)) {
			files[kept++] = files[i];
			after = i + 1;
		}
	*ret_spare = MIN(count - after, MAX_SPARE_FILES);
	for (size_t i = 0; i < *ret_spare; i++)
		files[kept++] = files[after + i];
	return kept;
}

struct probe {
	struct moment moment;
	bool to_the_end;
};

static int follow(void *userdata, const struct event *events, size_t count)
{
	struct probe *probe = userdata;
	struct moment *moment = &probe->moment;

	for (const struct event *event = events; count-- > 0; event++) {
		if (event->kind == EVENT_FILE_BEGIN)
			moment->boot = header_boot_id(event->header);
		if (event->kind == EVENT_CLOCK)
			moment->wall_time = event->wall_time;
		else if (moment->wall_time)
			moment->wall_time += event->time - moment->time;
		moment->time = event->time;
		if (moment->wall_time && !probe->to_the_end)
			return SINK_SATISFIED;
	}
	return 0;
}

bool find_moment(int directory_fd, struct stored_file *file, bool end, struct moment *ret)
{
	CLEANUP(close) int fd = directory_open_file(directory_fd, file);
	struct probe probe = {.to_the_end = end};
	struct trace_outcome outcome;

	if (fd >= 0)
		trace_read(read_from_fd, &fd, follow, &probe, &outcome);
	*ret = probe.moment;
	return ret->wall_time != 0;
}

void measure_unfinished(int directory_fd, struct stored_file *file)
{
	struct moment end;

	if (!file->finished)
		file->length = find_moment(directory_fd, file, true, &end)
				       ? end.wall_time - MIN(end.wall_time, file->start)
				       : 0;
}

/* How far the wall clock was set back between the file's start and the later moment. */
static int64_t clock_lead(const struct stored_file *file, const struct moment *start,
			  const struct moment *later)
{
	uint64_t end = start->wall_time + file->length;

	if (boot_id_equal(&start->boot, &later->boot))
		return (int64_t)((start->wall_time - start->time) -
				 (later->wall_time - later->time));
	/* Across a reboot only the wall clock tells the time, and it may have been set back. */
	return file->finished ? (int64_t)(end - MIN(end, later->wall_time)) : 0;
}

size_t select_last(int directory_fd, struct stored_file *files, size_t count, uint64_t length,
		   const struct moment *end, struct moment *ret_start)
{
	struct moment later = end ? *end : (struct moment){}, start;
	size_t first = count;
	int64_t since;

	for (size_t i = count; !later.wall_time && i-- > 0;)
		find_moment(directory_fd, &files[i], true, &later);
	/* No file can be read. Select them all, so that the caller reads them and reports why. */
	if (!later.wall_time)
		first = 0;
	since = (int64_t)(later.wall_time - MIN(length, later.wall_time));

	while (first > 0 && since < (int64_t)later.wall_time)
		if (find_moment(directory_fd, &files[--first], false, &start)) {
			since += clock_lead(&files[first], &start, &later);
			later = start;
		}

	/* If the files begin later than that, all of them are wanted. */
	*ret_start = (struct moment){later.boot, later.time + (since - (int64_t)later.wall_time),
				     MAX(since, 0)};
	if (since <= (int64_t)later.wall_time)
		ret_start->time = 0;
	if (first < count)
		memmove(files, files + first, (count - first) * sizeof(*files));
	return count - first;
}
