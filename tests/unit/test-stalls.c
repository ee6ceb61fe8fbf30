/* SPDX-License-Identifier: MIT */

/* Which sleeps and runs are stalls. */

#include "tests/unit/scene.h"

#define expect(name) ck_assert_str_eq(verdict_names[conclude().kind], name)

static uint32_t root_of(struct verdict verdict)
{
	return verdict.stall->root.thread ? verdict.stall->root.thread->id.tid : DEVICE;
}

TEST(a_poll_takes_the_reason_of_what_woke_it)
{
	begin();
	sleep_until_woken(in_poll, 10, DEVICE, true, SLEEP_TIMER);
	sleep_until_woken(in_poll, 20, DEVICE, true, SLEEP_SOCKET);
	fall_asleep(SERVER, in_poll);
	pass(40);
	expect("none");
	ck_assert(scene.total.reasons[REASON_TIMER] == MS(10) &&
		  scene.total.reasons[REASON_NETWORK] == MS(20) &&
		  scene.total.reasons[REASON_OTHER] == MS(40));
}

TEST(a_futex_is_judged_by_where_the_thread_usually_waits_for_work)
{
	static const struct {
		const struct sleep *sleep;
		bool computes;
		const char *verdict;
	} cases[] = {
		{&on_queue, false, "none"},
		{&on_queue, true, "unknown"},
		{&on_other_futex, true, "blocked"},
	};

	for (size_t i = 0; i < ELEMENTS(cases); i++) {
		begin();
		serve(50, on_queue);
		sleep_until_woken(*cases[i].sleep, 300, HELPER, cases[i].computes, SLEEP_UNKNOWN);
		expect(cases[i].verdict);
	}
}

TEST(habits_that_show_only_afterwards_count_too)
{
	begin();
	sleep_until_woken(on_other_futex, 300, HELPER, true, SLEEP_UNKNOWN);
	serve(50, in_poll);
	expect("blocked");
}

TEST(a_wait_for_a_helper_that_every_request_has_is_usual)
{
	begin();
	for (int i = 0; i < 20; i++) {
		serve(1, in_poll);
		sleep_until_woken(on_other_futex, 100, HELPER, true, SLEEP_UNKNOWN);
	}
	expect("none");
}

TEST(a_pool_that_queues_on_a_mutex_for_work_is_idle)
{
	begin();
	wake(HELPER, DEVICE, SLEEP_TIMER);
	fall_asleep(HELPER, for_request);
	for (int i = 0; i < 5; i++)
		sleep_until_woken(on_mutex, 300, HELPER, false, SLEEP_UNKNOWN);
	fall_asleep(SERVER, on_mutex);
	pass(1000);
	expect("none");
}

/* The server times out on a futex, and wakes the helper, which has just gone to sleep there. */
static void time_out_and_change_places(struct sleep helpers_sleep)
{
	sleep_until_woken(on_timer, 2, DEVICE, true, SLEEP_TIMER);
	sleep_until_woken(on_other_futex, 5, DEVICE, true, SLEEP_TIMER);
	fall_asleep(HELPER, helpers_sleep);
	pass(0.01);
	wake(HELPER, SERVER, SLEEP_UNKNOWN);
}

TEST(timeouts_are_waits_for_a_holder_that_yields_before_the_next_try)
{
	struct verdict verdict;

	begin();
	serve(50, in_poll);
	wake(HELPER, DEVICE, SLEEP_TIMER);
	for (int i = 0; i < 41; i++)
		time_out_and_change_places(on_other_futex);
	/* Once the holder rests, they are only timeouts. */
	fall_asleep(HELPER, on_timer);
	for (int i = 0; i < 5; i++)
		sleep_until_woken(on_other_futex, 5, DEVICE, true, SLEEP_TIMER);
	verdict = conclude();
	ck_assert(verdict.kind == VERDICT_BLOCKED && root_of(verdict) == HELPER);
	ck_assert_uint_eq(verdict.stall->held, 40 * MS(5));
}

TEST(a_thread_that_wakes_on_a_timeout_to_pause_another_was_not_blocked)
{
	begin();
	serve(50, in_poll);
	wake(HELPER, DEVICE, SLEEP_TIMER);
	for (int i = 0; i < 41; i++)
		time_out_and_change_places(on_queue);
	expect("none");
}

TEST(a_thread_that_always_runs_is_blocked_by_a_collector)
{
	begin();
	pass(2000);
	sleep_until_woken(on_other_futex, 300, HELPER, true, SLEEP_UNKNOWN);
	pass(1000);
	ck_assert_uint_eq(root_of(conclude()), HELPER);
}

TEST(a_slow_reply_from_another_host_is_a_stall_for_a_server_and_in_doubt_for_a_subscriber)
{
	for (int is_server = 0; is_server <= 1; is_server++) {
		begin();
		for (int i = 0; i < 50; i++) {
			serve(is_server, for_request);
			sleep_until_woken(for_reply, 1, DEVICE, true, SLEEP_SOCKET);
		}
		sleep_until_woken(for_reply, 400, DEVICE, true, SLEEP_SOCKET);
		expect(is_server ? "blocked" : "unknown");
	}
}

TEST(slow_syncs_back_to_back_are_one_stall_and_quick_ones_are_none)
{
	struct verdict verdict;

	begin();
	for (int i = 0; i < 1000; i++)
		sleep_until_woken(on_disk, 0.5, DEVICE, true, SLEEP_DISK);
	expect("none");

	begin();
	for (int i = 0; i < 40; i++) {
		serve(1, in_poll);
		sleep_until_woken(on_disk, 10, DEVICE, true, SLEEP_DISK);
	}
	verdict = conclude();
	ck_assert(verdict.kind == VERDICT_BLOCKED && verdict.list->count == 1 &&
		  root_of(verdict) == DEVICE);
	ck_assert(verdict.stall->held == MS(400) && verdict.stall->count == 40 &&
		  verdict.stall->reason == REASON_DISK);
}

TEST(minor_stalls_give_the_verdict_once_they_add_up)
{
	for (int count = 2; count <= 20; count += 18) {
		begin();
		for (int i = 0; i < count; i++) {
			serve(60, in_poll);
			sleep_until_woken(on_disk, 20, DEVICE, true, SLEEP_DISK);
		}
		expect(count == 2 ? "none" : "blocked");
	}
}

TEST(a_long_run_is_busy_unless_it_keeps_answering)
{
	for (int answers = 0; answers <= 1; answers++) {
		begin();
		serve(50, in_poll);
		for (int i = 0; i < 100; i++) {
			pass(5);
			if (!answers)
				continue;
			wake(CLIENT, DEVICE, SLEEP_TIMER);
			fall_asleep(CLIENT, for_reply);
			pass(0.1);
			wake(CLIENT, SERVER, SLEEP_REPLY);
			fall_asleep(CLIENT, on_timer);
		}
		serve(5, in_poll);
		expect(answers ? "none" : "busy");
	}
}

TEST(a_root_is_said_to_have_slept_for_a_reason_only_as_long_as_it_did)
{
	const struct root *root;

	begin();
	serve(50, in_poll);
	wake(HELPER, DEVICE, SLEEP_TIMER);
	fall_asleep(SERVER, on_mutex);
	fall_asleep(HELPER, on_disk);
	pass(200);
	wake(HELPER, DEVICE, SLEEP_DISK);
	fall_asleep(HELPER, on_timer);
	pass(100);
	wake(HELPER, DEVICE, SLEEP_TIMER);
	wake(SERVER, HELPER, SLEEP_UNKNOWN);
	root = &conclude().stall->root;
	ck_assert(root->state == TIME_SLEEP && root->reason == REASON_DISK);
	ck_assert_uint_eq(root->state_ns, MS(200));
}

TEST(forgotten_time_does_not_make_a_root_of_the_thread_that_only_passes_it_on)
{
	const struct root *root;

	begin();
	serve(50, in_poll);
	wake(HELPER, DEVICE, SLEEP_TIMER);
	wake(CLIENT, DEVICE, SLEEP_TIMER);
	fall_asleep(SERVER, on_mutex);
	for (int i = 0; i < 10000; i++) {
		fall_asleep(HELPER, (struct sleep){SLEEP_PIPE_FULL});
		pass(0.1);
		wake(HELPER, CLIENT, SLEEP_UNKNOWN);
	}
	wake(SERVER, HELPER, SLEEP_UNKNOWN);
	root = &conclude().stall->root;
	ck_assert_uint_eq(root->thread->id.tid, CLIENT);
	ck_assert_double_eq_tol(root->ns, MS(1000), MS(10));
	ck_assert_uint_eq(root->state_ns + root->unknown_ns, root->ns);
	ck_assert_uint_gt(root->unknown_ns, MS(500));
}

TEST(habits_from_long_afterwards_do_not_count)
{
	begin();
	sleep_until_woken(on_other_futex, 300, HELPER, true, SLEEP_UNKNOWN);
	sleep_until_woken(in_poll, 6000, DEVICE, true, SLEEP_SOCKET);
	serve(50, in_poll);
	expect("none");
}

TEST(a_long_run_that_the_trace_leaves_on_the_disk_is_not_over)
{
	begin();
	serve(50, in_poll);
	pass(300);
	fall_asleep(SERVER, on_disk);
	pass(1);
	ck_assert(conclude().stall->partial);
}

TEST(a_trace_that_is_much_in_gaps_cannot_clear_a_thread)
{
	begin();
	serve(50, in_poll);
	say((struct event){.kind = EVENT_GAP, .cpu = ALL_CPUS, .reason = LOSS_UNRECORDED});
	pass(200);
	say((struct event){.kind = EVENT_GAP_END, .cpu = ALL_CPUS, .reason = LOSS_UNRECORDED});
	expect("unknown");
}
