/* SPDX-License-Identifier: MIT */

/* Real-time and deadline threads that wait because they are out of budget. */

#include "analysis/report/report.h"
#include "model/header.h"
#include "tests/unit/unit.h"

#define US NS_PER_US

enum {
	VICTIM = 1,
	FAIR,
	REALTIME,
	DEADLINE,
	STOPPER,
};

static int16_t priorities[] = {120, 0, 120, 49, DEADLINE_PRIORITY, 0};

static struct event switch_at(uint64_t us, uint32_t prev, uint32_t next)
{
	return (struct event){us * US, EVENT_SWITCH,
			      .change = {prev, next, priorities[prev], priorities[next],
					 prev == VICTIM ? THREAD_PREEMPTED : THREAD_SLEEPING}};
}

static struct event wakeup_at(uint64_t us)
{
	return (struct event){us * US, EVENT_WAKEUP,
			      .wakeup = {VICTIM, .priority = priorities[VICTIM]}};
}

static struct event budget_at(uint64_t us, uint32_t ends_in_us)
{
	return (struct event){us * US, EVENT_BUDGET, .budget = {VICTIM, ends_in_us}};
}

/* The victim's throttled time in microseconds. The events end with one at time 0. */
static uint64_t throttled(unsigned categories, const struct event *events)
{
	CLEANUP(json_object_put) json_object *header = header_new(NULL, categories, 0);
	CLEANUP(report_free) struct report *report = NULL;
	struct analysis *analysis;
	struct tally total;
	uint64_t ns;

	ck_ok(report_new(&(struct report_options){}, &report));
	analysis = report_analysis(report);
	ck_ok(analysis_write(analysis, &(struct event){1, EVENT_FILE_BEGIN, .header = header}, 1));
	for (uint32_t tid = VICTIM; tid <= STOPPER; tid++) {
		CLEANUP(thread_info_unref)
		struct thread_info *thread = thread_info_new(
			&(struct thread_identity){tid, tid, 1, 1, .kernel = tid == STOPPER}, "t",
			"t");

		ck_ok(analysis_write(analysis, &(struct event){1, EVENT_THREAD, .thread = thread},
				     1));
	}
	for (; events->time > 0; events++)
		ck_ok(analysis_write(analysis, events, 1));
	ck_ok(report_checkpoint(report) ?: report_total(report, &total));
	ns = total.causes[CAUSE_THROTTLED];
	tally_done(&total);
	return ns / US;
}

#define THROTTLED(...) \
	throttled(CATEGORY_SCHED | CATEGORY_THROTTLING, (struct event[]){__VA_ARGS__, {}})

static uint64_t when_passed_over_for(int16_t priority, uint32_t other)
{
	priorities[VICTIM] = priority;
	return THROTTLED(switch_at(1, 0, VICTIM), switch_at(10, VICTIM, other),
			 switch_at(60, other, VICTIM));
}

TEST(a_thread_that_is_passed_over_for_a_lower_policy_is_throttled)
{
	ck_assert_uint_eq(when_passed_over_for(60, 0), 50);
	ck_assert_uint_eq(when_passed_over_for(60, FAIR), 50);
	ck_assert_uint_eq(when_passed_over_for(60, REALTIME), 0);
	ck_assert_uint_eq(when_passed_over_for(60, DEADLINE), 0);
	ck_assert_uint_eq(when_passed_over_for(DEADLINE_PRIORITY, REALTIME), 50);
	ck_assert_uint_eq(when_passed_over_for(DEADLINE_PRIORITY, DEADLINE), 0);
	ck_assert_uint_eq(when_passed_over_for(DEADLINE_PRIORITY, STOPPER), 0);
	ck_assert_uint_eq(when_passed_over_for(120, 0), 0);
}

TEST(real_time_throttling_is_over_once_any_such_thread_runs)
{
	priorities[VICTIM] = 60;
	ck_assert_uint_eq(THROTTLED(switch_at(1, 0, VICTIM), switch_at(10, VICTIM, FAIR),
				    switch_at(40, FAIR, REALTIME), switch_at(90, REALTIME, VICTIM)),
			  30);
}

TEST(a_woken_thread_is_throttled_only_if_the_kernel_says_so)
{
	priorities[VICTIM] = DEADLINE_PRIORITY;
	ck_assert_uint_eq(
		THROTTLED(switch_at(1, 0, FAIR), wakeup_at(10), switch_at(90, FAIR, VICTIM)), 0);
	ck_assert_uint_eq(THROTTLED(switch_at(1, 0, DEADLINE), wakeup_at(10), budget_at(10, 30),
				    switch_at(90, DEADLINE, VICTIM)),
			  30);
	priorities[VICTIM] = 60;
	ck_assert_uint_eq(
		THROTTLED(wakeup_at(10), budget_at(10, STILL_THROTTLED), switch_at(90, 0, VICTIM)),
		80);
}

TEST(another_programs_file_shows_no_budget)
{
	priorities[VICTIM] = 60;
	ck_assert_uint_eq(throttled(CATEGORY_SCHED, (struct event[]){wakeup_at(1),
								     switch_at(2, 0, FAIR),
								     switch_at(9, FAIR, VICTIM),
								     {}}),
			  0);
}

TEST(a_quota_is_not_blamed_where_a_budget_took_more)
{
	CLEANUP(cgroup_info_unref)
	struct cgroup_info *quota = cgroup_info_new(0, "/a", 2, NULL), *leader = NULL;
	uint64_t lead = 0;

	quota_vote(&leader, &lead, quota, 1);
	quota_vote(&leader, &lead, NULL, 100);
	quota_vote(&leader, &lead, quota, 50);
	ck_assert_ptr_null(leader);
	quota_vote(&leader, &lead, quota, 50);
	ck_assert_ptr_eq(leader, quota);
}
