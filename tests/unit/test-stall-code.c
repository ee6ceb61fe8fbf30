/* SPDX-License-Identifier: MIT */

/* Which functions a stall names. */

#include <malloc.h>

#include "tests/unit/scene.h"

/* The frames are "function module" pairs, the innermost first. */
static void see(uint32_t tid, enum stack_moment moment, uint32_t detail, const char *frames)
{
	CLEANUP(free) char *text = strdup(frames);
	CLEANUP(stack_unref) struct stack *stack = NULL;

	for (char *space = text; (space = strchr(space, ' '));)
		*space++ = '\0';
	ck_ok(stack_new(text, strlen(frames) + 1, &stack));
	say((struct event){
		.kind = EVENT_STACK, .cpu = tid, .stack = {tid, detail, moment, .frames = stack}});
}

/* The helper holds a mutex for 300 ms. Of its first samples, every so many is elsewhere. */
static struct verdict hold_mutex(int n_samples, int elsewhere_every)
{
	begin();
	serve(50, in_poll);
	fall_asleep(SERVER, on_mutex);
	wake(HELPER, DEVICE, SLEEP_TIMER);
	for (int i = 1; i <= 30; i++) {
		pass(10);
		if (i <= n_samples)
			see(HELPER, STACK_RUNNING, 10000,
			    i % elsewhere_every ? "memcpy libc.so.6 sort db flush db main db"
						: "write_log db flush db main db");
	}
	see(HELPER, STACK_WAKING, SERVER, "pthread_mutex_unlock libc.so.6 unlock_cache db main db");
	see(HELPER, STACK_WAKING, CLIENT, "notify_another db main db");
	wake(SERVER, HELPER, SLEEP_UNKNOWN);
	see(SERVER, STACK_ASLEEP, 0,
	    "futex_wait [kernel] __lll_lock_wait libc.so.6 db+0x10 db cache_get db main db");
	fall_asleep(HELPER, for_request);
	return conclude();
}

TEST(a_function_is_named_only_as_far_as_the_samples_agree)
{
	static const struct {
		int n_samples, elsewhere_every;
		const char *function;
	} cases[] = {{30, 10, "sort"}, {30, 2, "flush"}, {10, 99, NULL}, {0, 99, NULL}};

	for (size_t i = 0; i < ELEMENTS(cases); i++) {
		const struct stall *stall =
			hold_mutex(cases[i].n_samples, cases[i].elsewhere_every).stall;

		ck_assert_pstr_eq(code_function(&stall->code), "cache_get");
		ck_assert_pstr_eq(code_function(&stall->root.code), cases[i].function);
		ck_assert_pstr_eq(code_function(&stall->root.release), "unlock_cache");
	}
}

TEST(a_busy_thread_has_the_samples_and_the_steal_time_of_that_run_alone)
{
	const struct stall *stall;

	begin();
	for (int i = 0; i < 50; i++) {
		serve(1, in_poll);
		see(SERVER, STACK_RUNNING, 10000, "reply db main db");
	}
	serve(1, in_poll);
	/* Most of this was stolen while the CPU was idle. */
	pass(1);
	say((struct event){.kind = EVENT_STEAL, .cpu = SERVER, .stolen = MS(4)});
	for (int i = 0; i < 10; i++) {
		pass(10);
		see(SERVER, STACK_RUNNING, 10000, "compact db main db");
	}
	pass(200);
	say((struct event){.kind = EVENT_STEAL, .cpu = SERVER, .stolen = MS(200)});
	serve(50, in_poll);
	stall = conclude().stall;
	ck_assert_int_eq(stall->kind, STALL_BUSY);
	ck_assert_pstr_eq(code_function(&stall->code), "compact");
	ck_assert_uint_eq(stall->root.stolen, MS(201) + 20 * NS_PER_US);
	ck_assert_uint_eq(report_speed(scene.report)->stolen, MS(201) + 20 * NS_PER_US);
	ck_assert_uint_eq(analysis_overview(report_analysis(scene.report))->stolen, MS(204));
}

/* Each thread that sleeps has votes of its own, in the daemon too. */
TEST(the_votes_of_one_stack_take_little_memory)
{
	static const char frames[] = "futex_wait\0[kernel]\0cache_get\0db\0main\0db";
	CLEANUP(stack_unref) struct stack *stack = NULL;
	struct code_votes votes = {};

	ck_ok(stack_new(frames, sizeof(frames), &stack));
	ck_ok(code_votes_add(&votes, stack, MS(10), false));
	ck_assert_uint_le(malloc_usable_size(votes.functions.entries), 1024);
	code_votes_done(&votes);
}
