/* SPDX-License-Identifier: MIT */

#include "daemon/metrics/series.h"

#include <errno.h>
#include <string.h>

#include "base/clock.h"

/* Every change of hands is a new time series for Prometheus, so they are few. */
#define LEAST_TENURE (10 * NS_PER_MINUTE)
#define ADVANTAGE 2
#define FADING 8

const uint64_t series_bounds[N_BOUNDS] = {
	10 * NS_PER_US, 100 * NS_PER_US, NS_PER_MS,       3 * NS_PER_MS, 10 * NS_PER_MS,
	30 * NS_PER_MS, 100 * NS_PER_MS, 300 * NS_PER_MS, NS_PER_SEC,
};

struct peak series_peak(const struct series *series)
{
	struct peak highest = {};

	for (size_t i = 0; i < ELEMENTS(series->peaks); i++)
		if (series->peaks[i].length > highest.length)
			highest = series->peaks[i];
	return highest;
}

static void pass_minutes(struct series *series, uint64_t minutes)
{
	for (minutes = MIN(minutes, 1000); minutes > 0; minutes--) {
		memmove(series->peaks + 1, series->peaks, RECENT_MINUTES * sizeof(*series->peaks));
		series->peaks[0] = (struct peak){};
		series->recently_held_up -= howmany(series->recently_held_up, FADING);
	}
}

static uint64_t time_held_up(const struct cgroup_account *cgroup)
{
	uint64_t sum = cgroup->tally.time[TIME_WAIT];

	for (size_t i = 0; i < N_REASONS; i++)
		sum += cgroup->blocked[i];
	return sum;
}

static void add_figures(struct series *series, const struct cgroup_account *cgroup)
{
	const struct tally *tally = &cgroup->tally;

	series->waits += tally->waits.count;
	for (size_t i = 0; i < N_BOUNDS; i++)
		series->waits_below[i] += histogram_count_below(&tally->waits, series_bounds[i]);
	for (size_t i = 0; i < N_CAUSES; i++)
		series->causes[i] += tally->causes[i];
	for (size_t i = 0; i < N_REASONS; i++)
		series->blocked[i] += cgroup->blocked[i];
	series->run_time += tally->time[TIME_RUN];
	series->wait_time += tally->time[TIME_WAIT];
	series->recently_held_up += time_held_up(cgroup);
	if (cgroup->worst_wait > series->peaks[0].length)
		series->peaks[0] = (struct peak){cgroup->worst_wait, cgroup->worst_wall_start};
}

static void remove_series(struct series_set *set, struct series *series)
{
	free(series->path);
	set->count--;
	memmove(series, series + 1, (set->list + set->count - series) * sizeof(*series));
}

static int compare_path(const void *path, const void *series)
{
	return strcmp(path, ((const struct series *)series)->path);
}

static struct series *find_series(const struct series_set *set, const char *path)
{
	return set->count ? bsearch(path, set->list, set->count, sizeof(*set->list), compare_path)
			  : NULL;
}

/* Of those that began no later than this. NULL if there is none. */
static struct series *least_waiting(const struct series_set *set, uint64_t began_by)
{
	struct series *least = NULL;

	for (size_t i = 0; i < set->count; i++)
		if (set->list[i].began <= began_by &&
		    (!least || set->list[i].recently_held_up < least->recently_held_up))
			least = &set->list[i];
	return least;
}

static bool make_room(struct series_set *set, size_t limit, uint64_t wait, uint64_t time)
{
	struct series *least;

	if (set->count < limit)
		return true;
	least = least_waiting(set, time - MIN(time, LEAST_TENURE));
	if (!least || wait / ADVANTAGE <= least->recently_held_up)
		return false;
	remove_series(set, least);
	return true;
}

static int admit(struct series_set *set, const struct cgroup_account *cgroup, uint64_t time)
{
	struct series *list = reallocarray(set->list, set->count + 1, sizeof(*list));
	char *path = list ? strdup(cgroup->info->path) : NULL;
	size_t at = set->count;

	set->list = list ?: set->list;
	if (!path)
		return -ENOMEM;
	for (; at > 0 && strcmp(list[at - 1].path, path) > 0; at--)
		list[at] = list[at - 1];
	list[at] =
		(struct series){path, cgroup_label(cgroup->info), .began = time, .last_seen = time};
	add_figures(&list[at], cgroup);
	set->count++;
	return 0;
}

static int compare_by_wait(const void *a, const void *b)
{
	return COMPARE(time_held_up(*(const struct cgroup_account *const *)b),
		       time_held_up(*(const struct cgroup_account *const *)a));
}

static int add_newcomers(struct series_set *set, const struct cgroup_account **newcomers,
			 size_t count, size_t limit, uint64_t time)
{
	bool has_room = true;
	int r = 0;

	qsort(newcomers, count, sizeof(void *), compare_by_wait);
	for (size_t i = 0; i < count && r >= 0; i++) {
		has_room = has_room && make_room(set, limit, time_held_up(newcomers[i]), time);
		if (has_room)
			r = admit(set, newcomers[i], time);
		else
			add_figures(&set->others, newcomers[i]);
	}
	return r;
}

/* One that has gone stays for a while, so that its last figures are scraped and can alert. */
static void retire(struct series_set *set, size_t limit, uint64_t time)
{
	for (size_t i = set->count; i-- > 0;)
		if (time - set->list[i].last_seen > LEAST_TENURE)
			remove_series(set, &set->list[i]);
	while (set->count > limit)
		remove_series(set, least_waiting(set, UINT64_MAX));
}

int series_set_add(struct series_set *set, const struct report *report, size_t limit, uint64_t time)
{
	CLEANUP(free) const struct cgroup_account **newcomers = NULL;
	const struct cgroup_account *cgroup;
	size_t count = 1;

	for (cgroup = report_cgroups(report); cgroup; cgroup = cgroup->next)
		count++;
	newcomers = calloc(count, sizeof(void *));
	if (!newcomers)
		return -ENOMEM;
	for (size_t i = 0; i <= set->count; i++)
		pass_minutes(i < set->count ? &set->list[i] : &set->others,
			     time / NS_PER_MINUTE - set->minute);
	set->minute = time / NS_PER_MINUTE;

	count = 0;
	for (cgroup = report_cgroups(report); cgroup; cgroup = cgroup->next) {
		struct series *series =
			cgroup->info ? find_series(set, cgroup->info->path) : &set->others;

		if (series) {
			series->last_seen = time;
			/* A container gets its names only after it has started. */
			if (cgroup->info && cgroup->info->pod)
				series->name = cgroup_label(cgroup->info);
			add_figures(series, cgroup);
		} else if (cgroup->tally.time[TIME_RUN] + time_held_up(cgroup) > 0) {
			newcomers[count++] = cgroup;
		}
	}
	retire(set, limit, time);
	return add_newcomers(set, newcomers, count, limit, time);
}

void series_set_done(struct series_set *set)
{
	for (size_t i = 0; i < set->count; i++)
		free(set->list[i].path);
	free(set->list);
	*set = (struct series_set){};
}
