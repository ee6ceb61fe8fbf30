/* SPDX-License-Identifier: MIT */

#include "daemon/summaries/keeper.h"
#include "daemon/summaries/summarizer.h"
#include "model/header.h"
#include "tests/unit/simulation.h"

#define MIDNIGHT (20000 * NS_PER_DAY)
#define MAX_WAITS 100000

struct lengths {
	uint64_t list[MAX_WAITS];
	size_t count;
};

static void open_keeper(struct keeper *keeper, uint64_t room)
{
	ck_ok(keeper_open(keeper, scratch_directory(),
			  &(struct disk_limits){room, 0, 30 * NS_PER_DAY}));
}

static void keep(void *userdata, struct summary *summary)
{
	ck_ok(keeper_store(userdata, summary));
	summary_free(summary);
}

/* Adds up the directory, as a reader does. The caller frees the sum. */
static struct summary *read_all(const struct keeper *keeper, size_t *ret_count)
{
	int directory = trace_directory_directory_fd(keeper->directory);
	CLEANUP(free) struct stored_file *files = NULL;
	CLEANUP(bytes_done) struct bytes data = {};
	struct summary *sum = summary_new();

	ck_ok(summaries_list(directory, &files, ret_count));
	for (size_t i = 0; i < *ret_count; i++) {
		CLEANUP(close) int fd = directory_open_file(directory, &files[i]);
		struct encoded_summary encoded;

		ck_ok(summary_file_read(fd, &data));
		ck_assert_int_eq(
			summary_next(&(struct cursor){data.data, data.data + data.size}, &encoded),
			1);
		ck_ok(summary_add_encoded(sum, encoded, NULL));
	}
	return sum;
}

static int select_all(void *userdata, const struct actor *actor, struct actor_view *view,
		      const struct actor_view *previous)
{
	view->selected = true;
	return 0;
}

static int note_wait(void *userdata, const struct actor_view *view, const struct wait *wait)
{
	struct lengths *lengths = userdata;

	if (!wait->partial && lengths->count < MAX_WAITS)
		lengths->list[lengths->count++] = wait->length;
	return 0;
}

static int attach_lengths(void *userdata, struct analysis *analysis)
{
	return analysis_add_observer(analysis, &(struct observer){.userdata = userdata,
								  .on_actor = select_all,
								  .on_wait = note_wait});
}

static int compare_lengths(const void *a, const void *b)
{
	return COMPARE(*(const uint64_t *)a, *(const uint64_t *)b);
}

static void check_percentiles(const struct histogram *histogram, struct lengths *lengths)
{
	ck_assert_uint_eq(histogram->count, lengths->count);
	qsort(lengths->list, lengths->count, sizeof(*lengths->list), compare_lengths);
	for (unsigned percent = 1; percent <= 100; percent++) {
		size_t rank = howmany(lengths->count * percent, 100);
		double truth = (double)lengths->list[rank - 1];

		ck_assert_double_eq_tol((double)histogram_percentile(histogram, percent), truth,
					truth / 100 + 0.5);
	}
}

static uint64_t wait_of_threads_in(const struct summary *summary, const struct cgroup_info *cgroup)
{
	uint64_t sum = 0;

	for (size_t i = 0; i < summary->threads.count; i++)
		if (strcmp(cgroup_path_of(summary->threads.list[i]->thread), cgroup->path) == 0)
			sum += summary->threads.list[i]->tally.time[TIME_WAIT];
	return sum;
}

TEST(stored_summaries_add_up_to_the_truth)
{
	CLEANUP(simulation_free) struct simulation *simulation = simulate(20000, true);
	CLEANUP(summary_free) struct summary *sum = NULL;
	static struct lengths lengths;
	struct keeper keeper = {};
	struct analyser analyser = {};
	struct summarizer summarizer = {&analyser, simulation->time / 12, CATEGORY_SCHED, keep,
					&keeper};
	struct live_user witness = {attach_lengths, &lengths};
	struct tally total = {};
	uint64_t switches = 0, wakeups = 0;
	size_t count;

	open_keeper(&keeper, GIB);
	summarizer_init(&summarizer);
	LIST_INSERT_HEAD(&analyser.users, &summarizer.user, link);
	LIST_INSERT_HEAD(&analyser.users, &witness, link);
	ck_ok(analyser_start(&analyser));
	ck_ok(analyser_write(&analyser, &(struct event){0, EVENT_CLOCK, .wall_time = NS_PER_DAY},
			     1));
	ck_ok(analyser_write(&analyser, simulation->stream.events, simulation->stream.count));
	analyser_stop(&analyser, simulation->time);
	sum = read_all(&keeper, &count);
	keeper_close(&keeper);

	ck_assert_uint_ge(count, 10);
	ck_assert(sum->overview.duration == simulation->time && sum->overview.gap_time == 0);
	for (size_t i = 0; i < sum->cgroups.count; i++) {
		const struct summary_row *row = sum->cgroups.list[i];

		for (size_t which = 0; which < N_CGROUPS; which++)
			if (strcmp(simulated_cgroups[which], row->cgroup->path) == 0)
				ck_assert_mem_eq(row->tally.time, simulation->cgroup_time[which],
						 sizeof(row->tally.time));
		ck_assert_uint_eq(wait_of_threads_in(sum, row->cgroup), row->tally.time[TIME_WAIT]);
		ck_ok(tally_merge(&total, &row->tally));
	}
	for (size_t i = 0; i < simulation->n_lives; i++) {
		switches += simulation->lives[i].truth.switches;
		wakeups += simulation->lives[i].truth.wakeups;
	}
	ck_assert(sum->cgroups.count == N_CGROUPS && total.switches == switches &&
		  total.wakeups == wakeups);
	check_percentiles(&total.waits, &lengths);
	tally_done(&total);
}

/* Each has one switch. */
static void store_minutes(struct keeper *keeper, uint64_t start, unsigned count)
{
	for (; count > 0; count--, start += NS_PER_MINUTE) {
		struct summary *summary = summary_new();

		summary->header = header_new(NULL, CATEGORY_SCHED, start);
		summary->extent = (struct summary_extent){start, start + NS_PER_MINUTE};
		summary->overview.duration = NS_PER_MINUTE;
		summary_cgroup(summary, NULL)->tally.switches = 1;
		keep(keeper, summary);
	}
}

static size_t count_holding(const struct keeper *keeper, uint64_t minutes)
{
	size_t count;
	CLEANUP(summary_free) struct summary *sum = read_all(keeper, &count);

	ck_assert_uint_eq(sum->cgroups.list[0]->tally.switches, minutes);
	return count;
}

TEST(summaries_get_coarser_with_age_and_lose_nothing)
{
	struct keeper keeper = {};

	open_keeper(&keeper, GIB);
	store_minutes(&keeper, MIDNIGHT - 9 * NS_PER_DAY, 70);
	store_minutes(&keeper, MIDNIGHT - 2 * NS_PER_DAY, 30);
	store_minutes(&keeper, MIDNIGHT - 2 * NS_PER_HOUR, 15);
	ck_ok(keeper_coarsen(&keeper, MIDNIGHT));
	ck_assert_uint_eq(count_holding(&keeper, 115), 2 + 3 + 15);
	keeper_close(&keeper);
}

TEST(summaries_that_lack_room_are_merged_before_any_is_deleted)
{
	struct keeper keeper = {};

	open_keeper(&keeper, 128 * KIB);
	for (uint64_t minute = 0; minute < 150; minute++) {
		store_minutes(&keeper, MIDNIGHT + minute * NS_PER_MINUTE, 1);
		ck_ok(keeper_coarsen(&keeper, MIDNIGHT + minute * NS_PER_MINUTE));
	}
	ck_assert_uint_le(count_holding(&keeper, 150), 128 / 4);
	keeper_close(&keeper);
}

TEST(after_the_clock_is_set_back_the_same_minutes_are_kept_apart)
{
	struct keeper keeper = {};

	open_keeper(&keeper, GIB);
	store_minutes(&keeper, MIDNIGHT - 2 * NS_PER_DAY, 8);
	store_minutes(&keeper, MIDNIGHT - 2 * NS_PER_DAY, 8);
	store_minutes(&keeper, MIDNIGHT, 1);
	ck_ok(keeper_coarsen(&keeper, MIDNIGHT));
	ck_assert_uint_eq(count_holding(&keeper, 17), 3);
	keeper_close(&keeper);
}
