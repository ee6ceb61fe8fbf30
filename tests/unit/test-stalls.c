/* SPDX-License-Identifier: MIT */

/* Which sleeps and runs are stalls, in schedules where each thread has a CPU of its own. */

#include "analysis/report/report.h"
#include "analysis/stalls/finder.h"
#include "daemon/incidents/watcher.h"
#include "model/categories.h"
#include "model/header.h"
#include "stream/repair.h"
#include "tests/unit/world.h"

#define MS(count) ((uint64_t)((count)*NS_PER_MS))
#define START MS(10000)

enum {
	DEVICE, /* as a waker */
	SERVER,
	HELPER,
	CLIENT,
};

static const struct sleep on_queue = {SLEEP_FUTEX, 1}, on_other_futex = {SLEEP_FUTEX, 2},
			  on_mutex = {SLEEP_MUTEX, 3}, in_poll = {SLEEP_POLL},
			  on_timer = {SLEEP_TIMER}, on_disk = {SLEEP_DISK},
			  for_request = {SLEEP_SOCKET}, for_reply = {SLEEP_REPLY};

static struct repair recorder;
static struct report *report;
static uint64_t now;
static struct tally total;

static void say(struct event event)
{
	event.time = now;
	repair_add(&recorder, event);
}

static void pass(double ms)
{
	now += MS(ms);
}

static void make_runnable(uint32_t tid, uint32_t waker, enum sleep_kind via)
{
	say((struct event){.kind = EVENT_WAKEUP,
			   .cpu = tid,
			   .wakeup = {tid, waker, DEFAULT_PRIORITY,
				      waker ? WAKER_THREAD : WAKER_HARDIRQ, .via = via}});
}

static void wake(uint32_t tid, uint32_t waker, enum sleep_kind via)
{
	make_runnable(tid, waker, via);
	pass(0.001);
	say((struct event){.kind = EVENT_SWITCH,
			   .cpu = tid,
			   .change = {0, tid, DEFAULT_PRIORITY, DEFAULT_PRIORITY}});
}

static void fall_asleep(uint32_t tid, struct sleep sleep)
{
	pass(0.02);
	say((struct event){
		.kind = EVENT_SWITCH,
		.cpu = tid,
		.change = {tid, 0, DEFAULT_PRIORITY, DEFAULT_PRIORITY,
			   sleep.kind == SLEEP_DISK ? THREAD_UNINTERRUPTIBLE : THREAD_SLEEPING,
			   sleep}});
}

/* The server runs, and the others sleep. */
static void begin(void)
{
	CLEANUP(json_object_put)
	json_object *header = header_new(NULL, CATEGORY_SCHED | CATEGORY_SLEEP_KINDS, 0);

	repair_reset(&recorder);
	recorder.time = 0;
	now = START;
	say((struct event){.kind = EVENT_FILE_BEGIN, .header = header});
	for (uint32_t tid = SERVER; tid <= CLIENT; tid++) {
		CLEANUP(thread_info_unref)
		struct thread_info *info =
			thread_info_new(&(struct thread_identity){tid, tid, 1, 1}, "t", "t");

		say((struct event){.kind = EVENT_THREAD, .thread = info, .sleep = on_timer});
	}
	wake(SERVER, DEVICE, SLEEP_TIMER);
}

/* The server sleeps for this long, during which the waker is idle or computes. */
static void sleep_until_woken(struct sleep sleep, double ms, uint32_t waker, bool computes,
			      enum sleep_kind via)
{
	fall_asleep(SERVER, sleep);
	pass(computes ? 0 : ms);
	if (waker)
		wake(waker, DEVICE, SLEEP_TIMER);
	pass(computes ? ms : 0.01);
	wake(SERVER, waker, via);
	if (waker)
		fall_asleep(waker, sleep.kind == SLEEP_MUTEX ? for_request : on_timer);
}

static void serve(int count, struct sleep sleep)
{
	while (count-- > 0)
		sleep_until_woken(sleep, 5, CLIENT, false,
				  sleep.kind == SLEEP_POLL ? SLEEP_SOCKET : SLEEP_UNKNOWN);
}

static struct verdict conclude(void)
{
	static struct selector selector;

	if (!selector.criteria)
		ck_ok(selector_add(&selector, BY_TID, "1"));
	say((struct event){.kind = EVENT_FILE_END});
	check_promises(&recorder.batch);
	report_free(TAKE(report));
	tally_done(&total);
	ck_ok(report_new(
		&(struct report_options){&selector, .with_hosts = true, .with_stalls = true},
		&report));
	ck_ok(analysis_write(report_analysis(report), recorder.batch.events, recorder.batch.count));
	ck_ok(report_total(report, &total));
	return digest_verdict(report_digest(report), &total,
			      analysis_overview(report_analysis(report)));
}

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
	ck_assert(total.reasons[REASON_TIMER] == MS(10) &&
		  total.reasons[REASON_NETWORK] == MS(20) && total.reasons[REASON_OTHER] == MS(40));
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

static int on_stall(void *watcher, const struct actor *actor, const struct stall *stall)
{
	return watcher_take_stall(watcher, stall);
}

/* Runs the events so far through a trigger, and then ten checkpoints. Keeps the first incident. */
static size_t count_incidents(struct trigger trigger, struct incident **first)
{
	static struct triggers triggers = {1};
	struct incident_list found = STAILQ_HEAD_INITIALIZER(found);
	struct analysis *analysis = NULL;
	struct watcher *watcher = NULL;
	struct finder *finder = NULL;
	size_t count = 0;

	triggers.list[0] = trigger;
	triggers.list[0].daily_cap = 20;
	ck_ok(analysis_new(&analysis));
	ck_ok(watcher_new(&watcher));
	ck_ok(watcher_attach(watcher, &triggers, scratch_directory(), analysis));
	ck_ok(finder_new(analysis, &(struct finder_options){on_stall, watcher, NOTABLE_STALL},
			 &finder));
	ck_ok(analysis_write(analysis, recorder.batch.events, recorder.batch.count));
	for (int second = 0; second < 10; second++) {
		pass(1000);
		ck_ok(analysis_write(
			analysis, &(struct event){now, EVENT_CLOCK, .wall_time = now + NS_PER_DAY},
			1));
		analysis_checkpoint(analysis);
		ck_ok(finder_checkpoint(finder));
	}
	watcher_take_incidents(watcher, &found);
	analysis_free(analysis);
	finder_free(finder);
	watcher_free(watcher);

	*first = STAILQ_FIRST(&found);
	for (struct incident *incident = *first, *next; incident; incident = next) {
		next = STAILQ_NEXT(incident, link);
		if (count++ > 0)
			incident_free(incident);
	}
	return count;
}

TEST(a_wait_that_never_ends_fires_its_trigger_once_though_it_is_a_stall_too)
{
	struct incident *incident;

	begin();
	say((struct event){.kind = EVENT_WAKEUP,
			   .cpu = SERVER,
			   .wakeup = {HELPER, .priority = DEFAULT_PRIORITY}});
	ck_assert_uint_eq(count_incidents((struct trigger){"starved", .wait_over = MS(100),
							   .stall_over = MS(100)},
					  &incident),
			  1);
	ck_assert(incident->wait.partial && incident->length == MS(3000) &&
		  wait_record_culprit(&incident->wait)->thread->id.tid == SERVER);
	incident_free(incident);
}

TEST(without_a_cooldown_stalls_fire_in_whichever_order_they_are_found)
{
	struct incident *incident;

	begin();
	serve(50, in_poll);
	/* The first is judged later, and the second is plain at once. */
	sleep_until_woken(on_other_futex, 300, HELPER, true, SLEEP_UNKNOWN);
	for (int i = 0; i < 2; i++) {
		serve(50, in_poll);
		sleep_until_woken(on_disk, 300, DEVICE, true, SLEEP_DISK);
	}
	fall_asleep(SERVER, in_poll);
	ck_assert_uint_eq(
		count_incidents((struct trigger){"held", .stall_over = MS(100)}, &incident), 3);
	incident_free(incident);
}

TEST(a_saved_daily_count_never_falls)
{
	const char *directory = scratch_directory();
	uint64_t day_end = boot_time() + NS_PER_DAY;

	ck_ok(daily_count_save(directory, "held", (struct daily_count){3, day_end}));
	ck_ok(daily_count_save(directory, "held", (struct daily_count){2, day_end}));
	ck_assert_uint_eq(daily_count_load(directory, "held").fired, 3);
}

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
	ck_assert_uint_eq(report_speed(report)->stolen, MS(201) + 20 * NS_PER_US);
	ck_assert_uint_eq(analysis_overview(report_analysis(report))->stolen, MS(204));
}
