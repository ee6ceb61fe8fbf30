/* SPDX-License-Identifier: MIT */

#include "client/input/summary-plan.h"

#include <fcntl.h>
#include <limits.h>

#include "base/log.h"
#include "client/input/daemon-link.h"
#include "client/input/messages.h"
#include "control/protocol.h"

/* About two seconds of reading. */
#define MANY_EVENTS (64 * MIB)
#define TEDIOUS_EVENTS (4 * MANY_EVENTS)

struct summary_list {
	char path[PATH_MAX + sizeof(SUMMARY_DIRECTORY)];
	struct stored_file *files;
	size_t count;
};

static void summary_list_done_at_exit(struct summary_list *list)
{
	free(list->files);
}

/* Those below the directory, or else in it. */
static int list_summaries(const char *directory, struct summary_list *list)
{
	CLEANUP(close) int fd = -1;

	free(TAKE(list->files));
	list->count = 0;
	snprintf(list->path, sizeof(list->path), "%s/" SUMMARY_DIRECTORY, directory);
	if (access(list->path, F_OK) < 0)
		snprintf(list->path, sizeof(list->path), "%s", directory);
	fd = open(list->path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	return fd < 0 ? -errno : summaries_list(fd, &list->files, &list->count);
}

static struct window reach_of(const struct summary_list *list)
{
	struct window reach = {};

	for (const struct stored_file *at = list->files; at < list->files + list->count; at++) {
		reach.since = MIN(reach.since ?: UINT64_MAX, at->start);
		reach.until = MAX(reach.until, at->start + at->length);
	}
	return reach;
}

struct window summaries_reach(const char *directory)
{
	CLEANUP(summary_list_done) struct summary_list list = {};

	list_summaries(directory, &list);
	return reach_of(&list);
}

static int choose(const struct summary_list *list, struct window window, uint64_t before,
		  struct summary_input **ret)
{
	CLEANUP(summary_input_free)
	struct summary_input *input =
		summary_input_new(window.since, window.until, (struct member){});
	int r = input ? 0 : log_no_memory();

	for (size_t i = 0; i < list->count && r >= 0; i++)
		if (file_may_overlap(&list->files[i], window.since, MIN(window.until, before)))
			r = summary_input_add(input, list->path, list->files[i].name.text);
	r = r ?: summary_input_choose(input, before);
	*ret = r > 0 ? TAKE(input) : NULL;
	return MIN(r, 0);
}

/* --last goes back from the present, or else from the end of whatever is newest. */
static int place_window(const struct summary_request *request, const struct summary_list *list,
			const struct history_reach *events, struct window *ret)
{
	CLEANUP(summary_input_free) struct summary_input *newest = NULL;
	uint64_t end = request->now;
	int r = 0;

	*ret = request->window;
	if (!request->window.last)
		return 0;
	*ret = (struct window){history_window(request->history).since, NO_END};
	if (!end && list->count > 0)
		r = choose(list, (struct window){list->files[list->count - 1].start, NO_END},
			   NO_END, &newest);
	end = newest ? summary_input_reach(newest).last.end : end;
	if (events->bytes == 0 ||
	    (newest && end > ret->since + request->window.last + NAME_TOLERANCE))
		ret->since = end - MIN(end, request->window.last);
	return r;
}

static int cut_open_summary(const struct summary_request *request, struct summary_list *list)
{
	CLEANUP(json_object_put) json_object *reply = NULL;
	int r = daemon_call(request->socket, INTERFACE ".Summarize", &reply);

	if (r >= 0 && (r = list_summaries(request->directory, list)) < 0)
		log_unreadable(list->path, r);
	return r;
}

static int suggest_summaries(const struct summary_request *request, uint64_t bytes, bool has_any)
{
	if (bytes > TEDIOUS_EVENTS && has_any && request->use == SUMMARIES_IF_EXPIRED)
		log_info("Reading %s of events. With --source summaries, the answer comes at once.",
			 format_size(bytes).text);
	return 0;
}

int plan_summaries(const struct summary_request *request, struct summary_input **ret)
{
	CLEANUP(summary_list_done) struct summary_list list = {};
	struct history_reach events = history_reach(request->history);
	uint64_t open_since = request->unsummarized_since ?: NO_END, oldest, before;
	bool has_expired, is_many = events.bytes > MANY_EVENTS;
	struct window window = {};
	int r = list_summaries(request->directory, &list);

	*ret = NULL;
	r = r < 0 ? log_unreadable(list.path, r) : place_window(request, &list, &events, &window);
	if (r < 0)
		return r;
	/* Files at the window's end are missing only if somebody has removed them. */
	if (events.until + 2 * NAME_TOLERANCE < MIN(window.until, reach_of(&list).until) &&
	    events.until != NO_END)
		events.unbroken_since = NO_END;
	oldest = MIN(reach_of(&list).since ?: NO_END, open_since);
	has_expired = oldest != NO_END &&
		      events.unbroken_since > MAX(window.since, oldest) + CLOCK_TOLERANCE;
	before = events.unbroken_since;
	if (request->use == SUMMARIES_ONLY || (is_many && request->use == SUMMARIES_IF_MANY))
		before = NO_END;
	else if (!has_expired)
		return suggest_summaries(request, events.bytes, oldest <= window.since);

	if (open_since + CLOCK_TOLERANCE < MIN(before, window.until) && open_since != NO_END)
		r = cut_open_summary(request, &list);
	r = r ?: choose(&list, window, before, ret);
	if (r >= 0 && *ret && before != NO_END && is_many &&
	    request->use != SUMMARIES_FOR_EXPIRED) {
		summary_input_free(TAKE(*ret));
		r = open_since < window.until ? cut_open_summary(request, &list) : 0;
		r = r ?: choose(&list, window, NO_END, ret);
	}
	/* Events from before the first summary, as after an upgrade, must not be passed over. */
	if (*ret && request->use != SUMMARIES_ONLY && events.since != NO_END &&
	    summary_input_reach(*ret).first.start >
		    MAX(window.since, events.since) + CLOCK_TOLERANCE)
		summary_input_free(TAKE(*ret));
	return r;
}
