/* SPDX-License-Identifier: MIT */

/* What the analysis says where the trace does not show what a thread did. */

#include "analysis/report/report.h"
#include "base/clock.h"
#include "stream/pipeline.h"
#include "stream/repair.h"
#include "tests/unit/world.h"

#define MS(count) ((count)*NS_PER_MS)

/* The first two are threads of one process, which the kernel may report no switches from. */
enum {
	HIDDEN = 10,
	ALSO_HIDDEN,
	HOG,
	VICTIM,
	OTHER
};

/* Events go through the repair, as the daemon's do, so a test can leave out what a kernel would. */
static struct repair recorder;
static struct report *report;

static void at(uint64_t ms, struct event event)
{
	event.time = MS(ms);
	repair_add(&recorder, event);
}

static void describe(uint64_t ms, uint32_t tid)
{
	CLEANUP(cgroup_info_unref) struct cgroup_info *cgroup = cgroup_info_new(1, "/a", 2, NULL);
	CLEANUP(thread_info_unref)
	struct thread_info *info =
		thread_info_new(&(struct thread_identity){tid, tid == ALSO_HIDDEN ? HIDDEN : tid, 1,
							  1, .cgroup = cgroup},
				"t", "t");

	at(ms, (struct event){.kind = EVENT_THREAD, .thread = info});
}

static void begin(void)
{
	CLEANUP(json_object_put) json_object *header = header_new(NULL, CATEGORY_SCHED, 0);

	repair_reset(&recorder);
	recorder.time = 0;
	at(1000, (struct event){.kind = EVENT_FILE_BEGIN, .header = header});
	for (uint32_t tid = HIDDEN; tid <= OTHER; tid++)
		describe(1000, tid);
}

static void wake(uint64_t ms, uint32_t tid)
{
	at(ms, (struct event){.kind = EVENT_WAKEUP, .wakeup = {tid, .priority = DEFAULT_PRIORITY}});
}

static void change(uint64_t ms, uint32_t prev, enum thread_state state, uint32_t next)
{
	at(ms, (struct event){.kind = EVENT_SWITCH,
			      .change = {prev, next, DEFAULT_PRIORITY, DEFAULT_PRIORITY, state}});
}

static void run_and_sleep(uint64_t since, uint64_t until, uint32_t tid)
{
	wake(since, tid);
	change(since, 0, THREAD_RUNNABLE, tid);
	change(until, tid, THREAD_SLEEPING, 0);
}

static void gap(uint64_t since, uint64_t until, uint16_t cpu, enum loss_reason reason)
{
	at(since, (struct event){.kind = EVENT_GAP, .cpu = cpu, .reason = reason});
	at(until, (struct event){.kind = EVENT_GAP_END, .cpu = cpu, .reason = reason});
}

/* With a range, the stream is clipped first. */
static void analyse(const struct range *range)
{
	CLEANUP(pipeline_done) struct pipeline pipeline = {};

	report_free(TAKE(report));
	check_promises(&recorder.batch);
	ck_ok(report_new(&(struct report_options){.n_worst = 3}, &report));
	ck_ok(pipeline_init(&pipeline, range, analysis_write, report_analysis(report)));
	ck_ok(pipeline_write(&pipeline, recorder.batch.events, recorder.batch.count));
	if (recorder.batch.events[recorder.batch.count - 1].kind == EVENT_FILE_END)
		ck_ok(pipeline_finish(&pipeline));
}

static void end(uint64_t ms)
{
	at(ms, (struct event){.kind = EVENT_FILE_END});
	analyse(NULL);
}

static const struct account *account_of(uint32_t tid)
{
	const struct account *account = report_accounts(report);

	while (account && account->holder.thread->id.tid != tid)
		account = account->next;
	return account;
}

/* In milliseconds. */
#define expect_times(tid, run, wait, sleep, unknown) \
	do { \
		const uint64_t *time = account_of(tid)->tally.time; \
		ck_assert_msg(time[TIME_RUN] == MS(run) && time[TIME_WAIT] == MS(wait) && \
				      time[TIME_SLEEP] == MS(sleep) && \
				      time[TIME_UNKNOWN] == MS(unknown), \
			      "run %lu, wait %lu, sleep %lu, unknown %lu", time[TIME_RUN], \
			      time[TIME_WAIT], time[TIME_SLEEP], time[TIME_UNKNOWN]); \
	} while (0)

static uint64_t worst_wait(void)
{
	size_t count;
	const struct wait_record *waits = report_worst_waits(report, &count);

	return count > 0 ? waits[0].length : 0;
}

TEST(after_a_gap_a_sleeper_is_unknown_until_it_is_seen_again)
{
	static const struct {
		uint16_t cpu;
		enum loss_reason reason;
	} gaps[] = {{1, LOSS_RING}, {ALL_CPUS, LOSS_UNRECORDED}, {ALL_CPUS, LOSS_QUEUE}};

	for (size_t i = 0; i < ELEMENTS(gaps); i++) {
		begin();
		run_and_sleep(1000, 1100, VICTIM);
		gap(1500, 2500, gaps[i].cpu, gaps[i].reason);
		describe(3000, OTHER);
		run_and_sleep(3000, 3100, OTHER);
		/* A file describes a thread only when it first mentions it. */
		describe(3200, OTHER + 1);
		run_and_sleep(3200, 3300, OTHER + 1);
		end(6000);
		expect_times(VICTIM, 100, 0, 400, 4500);
		expect_times(OTHER, 100, 0, 500 + 2900, 1500);
		expect_times(OTHER + 1, 100, 0, 500 + 2700, 1700);
	}
}

TEST(a_sleep_goes_on_after_a_suspend)
{
	begin();
	gap(1500, 2500, ALL_CPUS, LOSS_SUSPEND);
	describe(3000, OTHER + 1);
	end(6000);
	expect_times(VICTIM, 0, 0, 4000, 1000);
	expect_times(OTHER + 1, 0, 0, 4000, 1000);
}

TEST(a_live_analysis_lets_go_of_a_thread_that_exited_in_a_gap)
{
	begin();
	gap(1500, 2500, ALL_CPUS, LOSS_QUEUE);
	describe(2500, OTHER);
	describe(2500, HOG);
	run_and_sleep(3000, 3100, HOG);
	analyse(NULL);
	analysis_checkpoint(report_analysis(report));
	report_restart(report);
	ck_assert(!account_of(VICTIM) && account_of(OTHER));
}

TEST(a_thread_that_exited_before_the_window_does_not_sleep_in_it)
{
	begin();
	wake(1000, VICTIM);
	change(1000, 0, THREAD_RUNNABLE, VICTIM);
	change(1100, VICTIM, THREAD_DEAD, 0);
	end(6000);
	analyse(&(struct range){MS(2000), NO_END, true});
	ck_assert(!account_of(VICTIM) && account_of(OTHER));
}

TEST(an_unfinished_wait_on_an_idle_cpu_is_unknown)
{
	begin();
	wake(1100, VICTIM);
	run_and_sleep(2000, 2100, OTHER);
	end(4500);
	expect_times(VICTIM, 0, 0, 100, 3400);
	ck_assert(worst_wait() == 0 && account_of(OTHER)->holder.ns == 0);
}

TEST(a_wait_on_an_idle_cpu_that_a_switch_ends_is_real)
{
	begin();
	wake(1100, VICTIM);
	change(1600, 0, THREAD_RUNNABLE, VICTIM);
	end(2000);
	expect_times(VICTIM, 400, 500, 100, 0);
}

/* HIDDEN preempts the hog, which then goes on unreported until OTHER preempts it. */
static void interrupt_the_hog_unreported(uint64_t ms)
{
	wake(ms, HIDDEN);
	change(ms, HOG, THREAD_RUNNABLE, HIDDEN);
	wake(ms + 300, OTHER);
	change(ms + 301, HOG, THREAD_RUNNABLE, OTHER);
	change(ms + 302, OTHER, THREAD_SLEEPING, HOG);
}

static void begin_with_a_hog(void)
{
	begin();
	wake(1000, HOG);
	change(1000, 0, THREAD_RUNNABLE, HOG);
}

TEST(a_starved_thread_shows_also_on_a_kernel_that_keeps_switches_back)
{
	begin_with_a_hog();
	wake(1100, VICTIM);
	interrupt_the_hog_unreported(2000);
	end(4500);
	expect_times(VICTIM, 0, 3400, 100, 0);
	ck_assert_uint_eq(worst_wait(), MS(3400));
}

TEST(a_thread_that_got_its_cpu_back_unreported_did_not_wait_meanwhile)
{
	begin_with_a_hog();
	interrupt_the_hog_unreported(2000);
	end(3000);
	expect_times(HOG, 1000 + 698, 1, 0, 301);
	/* OTHER's millisecond is all that it can still be blamed for. */
	ck_assert_uint_eq(account_of(HIDDEN)->holder.ns, MS(1));
	ck_assert_uint_eq(worst_wait(), MS(1));
}

TEST(a_wait_behind_a_thread_that_turns_up_on_another_cpu_is_unknown)
{
	for (int is_seen_again = 0; is_seen_again <= 1; is_seen_again++) {
		begin_with_a_hog();
		wake(2000, HIDDEN);
		change(2000, HOG, THREAD_RUNNABLE, HIDDEN);
		at(2300, (struct event){.kind = EVENT_SWITCH,
					.cpu = 1,
					.change = {0, HIDDEN, DEFAULT_PRIORITY, DEFAULT_PRIORITY}});
		if (is_seen_again)
			change(2305, HOG, THREAD_SLEEPING, 0);
		end(2305);
		expect_times(HOG, 1000, 0, 0, 305);
	}
}

TEST(an_unfinished_wait_behind_a_thread_that_leaves_unreported_is_unknown)
{
	begin_with_a_hog();
	interrupt_the_hog_unreported(2000);
	wake(3000, HIDDEN);
	change(3000, HOG, THREAD_RUNNABLE, HIDDEN);
	at(3900, (struct event){.kind = EVENT_CLOCK, .wall_time = NS_PER_DAY});
	analyse(NULL);
	analysis_checkpoint(report_analysis(report));
	ck_assert_uint_eq(account_of(HOG)->tally.time[TIME_WAIT], MS(1));
	end(4000);
	expect_times(HOG, 1000 + 698, 1, 0, 301 + 1000);
}

TEST(a_thread_that_may_have_come_and_gone_unreported_is_unknown_on_a_busy_cpu_too)
{
	for (int moved = 0; moved <= 1; moved++) {
		begin_with_a_hog();
		wake(1999, ALSO_HIDDEN);
		interrupt_the_hog_unreported(2000);
		if (moved) {
			at(4000, (struct event){.kind = EVENT_MIGRATION,
						.cpu = 1,
						.migration = {ALSO_HIDDEN}});
			at(4000,
			   (struct event){.kind = EVENT_WAKEUP, .cpu = 1, .wakeup = {ALSO_HIDDEN}});
		}
		end(4000);
		expect_times(ALSO_HIDDEN, 0, 0, 999, 2001);
		ck_assert_uint_eq(account_of(HOG)->holder.ns, 0);
	}
}

TEST(a_second_wakeup_leaves_no_wait_even_after_a_migration)
{
	begin();
	wake(1100, VICTIM);
	at(4000, (struct event){.kind = EVENT_MIGRATION, .cpu = 1, .migration = {VICTIM}});
	at(4000, (struct event){.kind = EVENT_WAKEUP, .cpu = 1, .wakeup = {VICTIM}});
	end(4000);
	ck_assert_uint_eq(worst_wait(), 0);
}

TEST(one_lost_switch_does_not_hide_whom_its_process_starves_later)
{
	begin_with_a_hog();
	change(1100, OTHER, THREAD_SLEEPING, HOG);
	change(1200, HOG, THREAD_SLEEPING, 0);
	wake(1300, HOG);
	change(1300, 0, THREAD_RUNNABLE, HOG);
	wake(1500, VICTIM);
	end(4500);
	ck_assert_uint_eq(worst_wait(), MS(3000));
}
