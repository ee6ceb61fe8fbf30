/* SPDX-License-Identifier: MIT */

#include "analysis/report/intervals.h"

#include <string.h>

#include "analysis/summary/encoding.h"
#include "base/limits.h"

/* A row's id is this for the first that is made, and counts intervals from there. */
#define FIRST_ID (UINT32_C(1) << 31)

struct intervals {
	const struct selector *selector;
	const struct overview *overview;
	uint64_t length;
	uint64_t origin; /* where the interval with FIRST_ID begins, modulo 2^64 */
	struct id_table rows;
	/* The row that was used last, and its interval. */
	struct interval_row *recent;
	uint64_t recent_start;
};

/* Intervals begin at round local times, such as 14:05 for five minutes. */
static void choose_origin(struct intervals *intervals, uint64_t time, bool is_wall_time)
{
	time_t seconds = (time_t)(time / NS_PER_SEC);
	struct tm local = {};

	if (is_wall_time)
		localtime_r(&seconds, &local);
	intervals->origin = time - (time + local.tm_gmtoff * NS_PER_SEC) % intervals->length;
}

static int find_row(struct intervals *intervals, uint64_t time, bool is_wall_time)
{
	int64_t offset, index;

	if (intervals->rows.count == 0)
		choose_origin(intervals, time, is_wall_time);
	offset = (int64_t)(time - intervals->origin);
	index = offset / (int64_t)intervals->length - (offset % (int64_t)intervals->length < 0);
	if (intervals->rows.count >= MAX_INTERVALS || index <= INT32_MIN || index > INT32_MAX)
		return ERROR_MANY_INTERVALS;
	intervals->recent = id_table_ensure(&intervals->rows, FIRST_ID + index);
	intervals->recent_start = intervals->origin + index * intervals->length;
	return intervals->recent ? 0 : -ENOMEM;
}

/* Makes that the recent row. */
static inline int use_row(struct intervals *intervals, uint64_t time)
{
	if (likely(intervals->recent && time - intervals->recent_start < intervals->length))
		return 0;
	return find_row(intervals, time, intervals->overview->wall_offset != 0);
}

/* Goes through the rows of a stretch of boot time, with the part of it that each has. */
struct walk {
	uint64_t at, end, part;
	int error;
};

static inline struct walk walk_over(const struct intervals *intervals, uint64_t start,
				    uint64_t length)
{
	start += intervals->overview->wall_offset;
	return (struct walk){start, start + length};
}

static inline struct interval_row *next_row(struct intervals *intervals, struct walk *walk)
{
	walk->at += walk->part;
	if (walk->at >= walk->end || (walk->error = use_row(intervals, walk->at)) < 0)
		return NULL;
	walk->part =
		MIN(walk->end - walk->at, intervals->length - (walk->at - intervals->recent_start));
	return intervals->recent;
}

static void cover(struct interval_row *row, uint64_t start, uint64_t end)
{
	row->start = row->end ? MIN(row->start, start) : start;
	row->end = MAX(row->end, end);
}

static int on_actor(void *userdata, const struct actor *actor, struct actor_view *view,
		    const struct actor_view *previous)
{
	view->selected = actor->info &&
			 selector_matches(((struct intervals *)userdata)->selector, actor->info);
	return 0;
}

static int on_run(void *userdata, const struct actor_view *view, const struct interval *run)
{
	struct walk walk = walk_over(userdata, run->start, run->length);

	for (struct interval_row *row; (row = next_row(userdata, &walk));)
		row->run += walk.part;
	return walk.error;
}

static int on_queued(void *userdata, const struct actor_view *view, const struct wait_part *part)
{
	struct walk walk = walk_over(userdata, part->start, part->length);

	for (struct interval_row *row; (row = next_row(userdata, &walk));)
		row->wait += walk.part;
	return walk.error;
}

static int on_gap(void *userdata, uint64_t start, uint64_t length)
{
	struct walk walk = walk_over(userdata, start, length);

	for (struct interval_row *row; (row = next_row(userdata, &walk));)
		row->gap += walk.part;
	return walk.error;
}

static int on_wait(void *userdata, const struct actor_view *view, const struct wait *wait)
{
	struct intervals *intervals = userdata;

	if (wait->partial)
		return 0;
	return use_row(intervals, wait->start + wait->length + intervals->overview->wall_offset)
		       ?: histogram_add(&intervals->recent->waits, wait->length);
}

static int add_mark(struct interval_row *row, uint64_t time, const char *text)
{
	char *copy = row->n_marks < MAX_INTERVAL_MARKS ? strdup(text) : NULL;

	if (copy)
		row->marks[row->n_marks] = (struct timed_mark){time, copy};
	else if (row->n_marks < MAX_INTERVAL_MARKS)
		return -ENOMEM;
	row->n_marks++;
	return 0;
}

/* The rows hold all of a stream's time, also where nothing happened. */
static int on_app(void *userdata, const struct actor *actor, const struct event *event)
{
	struct intervals *intervals = userdata;
	uint64_t start = intervals->overview->start,
		 time = event->time + intervals->overview->wall_offset;
	struct walk walk = walk_over(intervals, start, event->time - start);

	if (event_is_mark(event))
		return use_row(intervals, time)
			       ?: add_mark(intervals->recent, time, event->app.data->name.text);
	for (struct interval_row *row;
	     event->kind == EVENT_FILE_END && (row = next_row(intervals, &walk));)
		cover(row, walk.at, walk.at + walk.part);
	return walk.error;
}

static void offer_stall(struct interval_row *row, const struct stall *stall)
{
	if (stall->held <= row->worst.held)
		return;
	stall_done(&row->worst);
	row->worst = stall_copy(stall);
}

static bool is_notable(const struct stall *stall)
{
	return stall->held >= NOTABLE_STALL && !stall->is_doubtful;
}

int intervals_add_stall(struct intervals *intervals, const struct stall *stall)
{
	struct walk walk =
		walk_over(intervals, stall->start, is_notable(stall) ? stall->length : 0);

	for (struct interval_row *row; (row = next_row(intervals, &walk));) {
		if (stall->kind != STALL_WAITING)
			row->stalled += (uint64_t)((double)stall->held * (double)walk.part /
						   (double)stall->length);
		offer_stall(row, stall);
	}
	return walk.error;
}

static int add_figures(struct interval_row *row, const struct summary_rows *rows)
{
	int r = 0;

	for (size_t i = 0; i < rows->count && r >= 0; i++) {
		const struct summary_row *from = rows->list[i];

		row->run += from->tally.time[TIME_RUN];
		row->wait += from->tally.time[TIME_WAIT];
		row->stalled += from->notable.held[STALL_BLOCKED] + from->notable.held[STALL_BUSY];
		r = histogram_merge(&row->waits, &from->tally.waits);
	}
	return r;
}

int intervals_add_summary(struct intervals *intervals, const struct summary *summary)
{
	const struct summary_extent *extent = &summary->extent;
	uint64_t margin = MIN(CLOCK_TOLERANCE, (extent->end - extent->start) / 2);
	int r = find_row(intervals, extent->start + margin, true);
	struct interval_row *row = intervals->recent;

	if (r < 0)
		return r;
	cover(row, MAX(extent->start, intervals->recent_start), extent->end);
	row->summarized += summary->overview.duration;
	row->gap += summary->overview.gap_time;
	for (const struct stall *at = summary->stalls; at < summary->stalls + summary->n_stalls;
	     at++)
		if (is_notable(at) && selector_matches(intervals->selector, at->thread))
			offer_stall(row, at);
	for (size_t i = 0; i < summary->n_marks && r >= 0; i++)
		r = add_mark(row, summary->marks[i].wall_time, summary->marks[i].text);
	return r
		       ?: add_figures(row, selector_names_threads(intervals->selector)
						   ? &summary->threads
						   : &summary->cgroups);
}

static int compare_ids(const void *a, const void *b)
{
	return COMPARE(((const struct interval_row *)a)->id, ((const struct interval_row *)b)->id);
}

int intervals_list(const struct intervals *intervals, struct interval_row **ret, size_t *ret_count)
{
	size_t n_rows = intervals->rows.count, count = 0;
	struct interval_row *list = calloc(2 * n_rows + 1, sizeof(*list)), *rows = list + n_rows;
	const struct interval_row *row;
	uint64_t reached = 0;

	if (!list)
		return -ENOMEM;
	ID_TABLE_FOREACH(row, &intervals->rows)
		rows[count++] = *row;
	qsort(rows, n_rows, sizeof(*rows), compare_ids);
	count = 0;
	for (row = rows; row < rows + n_rows; row++) {
		struct interval_row next = *row;

		/* Only a step of the clock leaves a row outside every stream. */
		if (next.end == 0) {
			next.start = intervals->origin +
				     ((int64_t)next.id - FIRST_ID) * intervals->length;
			next.end = next.start + intervals->length;
		}
		if (reached > 0 && next.start > reached + CLOCK_TOLERANCE)
			list[count++] = (struct interval_row){
				.start = reached, next.start, .gap = next.start - reached};
		list[count++] = next;
		reached = MAX(reached, next.end);
	}
	*ret = list;
	*ret_count = count;
	return 0;
}

int intervals_new(struct analysis *analysis, const struct selector *selector, uint64_t length,
		  struct intervals **ret)
{
	CLEANUP(free) struct intervals *intervals = malloc(sizeof(*intervals));
	const struct observer observer = {.on_actor = on_actor,
					  .on_run = on_run,
					  .on_queued = on_queued,
					  .on_wait = on_wait,
					  .on_gap = on_gap,
					  .on_app = on_app,
					  .userdata = intervals};

	if (!intervals || analysis_add_observer(analysis, &observer) < 0)
		return -ENOMEM;
	*intervals = (struct intervals){selector, analysis_overview(analysis), length,
					.rows = ID_TABLE(struct interval_row)};
	*ret = TAKE(intervals);
	return 0;
}

void intervals_free(struct intervals *intervals)
{
	struct interval_row *row;

	if (!intervals)
		return;
	ID_TABLE_FOREACH(row, &intervals->rows) {
		histogram_done(&row->waits);
		stall_done(&row->worst);
		for (size_t i = 0; i < MIN(row->n_marks, MAX_INTERVAL_MARKS); i++)
			free(row->marks[i].text);
	}
	id_table_clear(&intervals->rows);
	free(intervals);
}
