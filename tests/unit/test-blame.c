/* SPDX-License-Identifier: MIT */

/* Reports with more neighbours, threads or waits than their tables hold. */

#include "analysis/report/blame.h"
#include "tests/unit/world.h"

#define VICTIM 1
#define TURN 1000
#define IDLE_TURN 400

static void tell(struct report *report, struct event event)
{
	ck_ok(analysis_write(report_analysis(report), &event, 1));
}

static void describe(struct report *report, uint64_t time, uint32_t tid)
{
	char path[32];
	int size = sprintf(path, "/%u", tid);
	CLEANUP(cgroup_info_unref)
	struct cgroup_info *cgroup = cgroup_info_new(tid, path, size, NULL);
	CLEANUP(thread_info_unref)
	struct thread_info *thread = thread_info_new(
		&(struct thread_identity){tid, tid, 1, 1, .cgroup = cgroup}, "t", "t");

	tell(report, (struct event){time, EVENT_THREAD, .thread = thread});
}

/* The victim waits on a CPU that is idle between the turns of one neighbour after another. */
static struct report *wait_behind(uint32_t n_neighbours, size_t max_exited)
{
	struct report *report = NULL;
	uint64_t time = 1;

	ck_ok(report_new(&(struct report_options){.max_exited = max_exited}, &report));
	describe(report, time, VICTIM);
	tell(report, (struct event){time, EVENT_WAKEUP, .wakeup = {VICTIM, .priority = 120}});
	for (uint32_t tid = VICTIM + 1; tid <= VICTIM + n_neighbours;
	     tid++, time += TURN + IDLE_TURN) {
		describe(report, time, tid);
		tell(report, (struct event){time, EVENT_SWITCH,
					    .change = {0, tid, 120, 120, THREAD_RUNNABLE}});
		tell(report, (struct event){time + TURN, EVENT_SWITCH,
					    .change = {tid, 0, 120, 120, THREAD_DEAD}});
		tell(report, (struct event){time + TURN, EVENT_THREAD_GONE, .gone_tid = tid});
	}
	tell(report,
	     (struct event){time, EVENT_SWITCH, .change = {0, VICTIM, 120, 120, THREAD_RUNNABLE}});
	tell(report, (struct event){time, EVENT_FILE_END});
	return report;
}

static void check_spread_blame(uint32_t n_neighbours)
{
	CLEANUP(report_free) struct report *report = wait_behind(n_neighbours, 0);

	for (enum neighbour_entries entries = 0; entries <= ONE_FOR_EACH_NEIGHBOUR; entries++) {
		CLEANUP(free) struct blame *list = NULL;
		uint64_t sum = 0;
		size_t count = 0;

		ck_ok(report_blame(report, entries, &list, &count));
		for (size_t i = 0; i < count; i++) {
			if ((list[i].culprit && list[i].ns > TURN) || list[i].largest_ns > TURN)
				ck_abort_msg("one neighbour is blamed for the time of others");
			sum += list[i].cause == CAUSE_NEIGHBOUR ? list[i].ns : 0;
		}
		ck_assert_uint_eq(sum, (uint64_t)n_neighbours * TURN);
		if (entries != ONE_FOR_EACH_NEIGHBOUR)
			ck_assert(list[0].cause == CAUSE_NEIGHBOUR && !list[0].culprit &&
				  list[1].cause == CAUSE_IDLE);
	}
}

TEST(blame_that_is_spread_over_many_neighbours_ranks_as_one_and_names_none)
{
	check_spread_blame(100);
	check_spread_blame(UINT16_MAX + 5000);
}

TEST(threads_that_are_folded_still_count_in_the_totals)
{
	CLEANUP(report_free) struct report *report = wait_behind(40000, 100);
	uint64_t listed = 0, blame = 0;
	struct tally total;

	for (const struct account *at = report_accounts(report); at; at = at->next) {
		listed += at->holder.n_alike == 0;
		blame += at->holder.ns;
	}
	ck_assert_uint_le(listed, 10000);
	ck_assert_uint_eq(listed + report_folded_threads(report), 40001);
	ck_assert_uint_eq(blame, (uint64_t)40000 * TURN);
	ck_ok(report_total(report, &total));
	ck_assert(total.time[TIME_RUN] == (uint64_t)40000 * TURN && total.switches == 40000);
	tally_done(&total);
}

TEST(a_histogram_counts_past_32_bits)
{
	struct histogram histogram = {}, copy = {};

	for (uint64_t value = 1; value <= 1000; value++)
		ck_ok(histogram_add(&histogram, value * NS_PER_US));
	for (int i = 0; i < 36; i++) {
		ck_ok(histogram_merge(&copy, &histogram));
		ck_ok(histogram_merge(&histogram, &copy));
		histogram_done(&copy);
	}
	ck_assert_uint_eq(histogram.count, UINT64_C(1000) << 36);
	ck_assert_double_eq_tol((double)histogram_percentile(&histogram, 50), 500e3, 5e3);
	ck_assert_double_eq_tol((double)histogram_percentile(&histogram, 99), 990e3, 9.9e3);
	histogram_done(&histogram);
}

#define CROWD_SIZE 40
#define CROWD_TURN (300 * NS_PER_US)
#define HOG (CROWD_SIZE + 1)

struct round_robin {
	struct report *report;
	uint64_t time;
	uint32_t running;
};

static void give_turn(struct round_robin *cpu, uint32_t tid, uint64_t length)
{
	tell(cpu->report, (struct event){cpu->time, EVENT_SWITCH,
					 .change = {cpu->running, tid, 120, 120, THREAD_RUNNABLE}});
	cpu->running = tid;
	cpu->time += length;
}

/* What a summary blames the hog for, when it has so many turns after a crowd's quiet rounds. */
static uint64_t blame_after_crowd(unsigned quiet_rounds, unsigned hog_rounds, uint64_t hog_turn)
{
	CLEANUP(report_free) struct report *report = NULL;
	CLEANUP(summary_free) struct summary *summary = NULL;
	struct round_robin cpu = {.time = 2 * NS_PER_SEC};
	uint64_t blame = 0;

	ck_ok(report_new(&(struct report_options){.for_summary = true}, &report));
	cpu.report = report;
	for (uint32_t tid = VICTIM; tid <= HOG; tid++)
		describe(report, cpu.time, tid);
	for (unsigned round = 0; round < quiet_rounds + hog_rounds; round++) {
		for (uint32_t tid = VICTIM; tid <= CROWD_SIZE; tid++)
			give_turn(&cpu, tid, CROWD_TURN);
		if (round >= quiet_rounds)
			give_turn(&cpu, HOG, hog_turn);
	}
	give_turn(&cpu, VICTIM, CROWD_TURN);
	ck_ok(report_checkpoint(report) ?: report_gather(report));
	ck_ok(report_take_summary(report, &summary));

	for (size_t i = 0; i < summary->threads.count; i++) {
		const struct summary_row *row = summary->threads.list[i];

		for (size_t j = 0; row->thread->id.tid == VICTIM && j < row->culprits.count; j++)
			if (row->culprits.list[j].holder.thread->id.tid == HOG)
				blame += row->culprits.list[j].holder.ns;
	}
	return blame;
}

TEST(a_summary_finds_a_hog_that_joins_a_crowd)
{
	for (unsigned quiet = 2; quiet < 40; quiet++) {
		uint64_t slight = blame_after_crowd(quiet, 200, 3 * NS_PER_MS);

		ck_assert_uint_eq(blame_after_crowd(quiet, 1, 100 * NS_PER_MS), 100 * NS_PER_MS);
		ck_assert(slight >= 540 * NS_PER_MS && slight <= 600 * NS_PER_MS);
	}
}
