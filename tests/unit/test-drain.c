/* SPDX-License-Identifier: MIT */

/* The merge and the tracker, fed from rings that the tests write as the BPF programs would. */

#include "base/clock.h"
#include "daemon/capture/drain.h"
#include "stream/validate.h"
#include "tests/unit/unit.h"

#define N_CPUS 5
#define SLOTS 64

static struct ring_record records[N_CPUS][SLOTS];
static struct cpu_control controls[N_CPUS];
static struct drain drain;
static struct event_batch seen;
static struct validator *validator;
static uint64_t origin;

static void describe(uint64_t time, uint32_t tid, uint32_t pid, uint64_t start_time)
{
	const struct thread_note thread = {
		.note = {.time = origin + time,
			 .kind = NOTE_THREAD,
			 .size = THREAD_NOTE_FIXED_SIZE},
		.start_time = start_time,
		.tid = tid,
		.pid = pid,
		.name = "known",
	};

	ck_ok(note_queue_add(&drain.notes, &thread.note));
}

static void put(uint16_t cpu, uint64_t time, enum record_kind kind, uint64_t body)
{
	records[cpu][controls[cpu].head++ % SLOTS] = (struct ring_record){
		(origin + time) << STAMP_TIME_SHIFT | record_tag(kind, pack_priority(120)), body};
}

static void put_switch(uint16_t cpu, uint64_t time, uint32_t prev, enum record_state state,
		       uint32_t next)
{
	put(cpu, time, RECORD_SWITCH, record_body(state, prev, next, pack_priority(120)));
}

static void put_wakeup(uint16_t cpu, uint64_t time, uint32_t tid, uint16_t target)
{
	put(cpu, time, RECORD_WAKEUP, record_body(RECORD_WAKER_HARDIRQ, tid, 0, target));
}

static void run_until(uint64_t time, bool settle)
{
	event_batch_clear(&seen);
	drain_until(&drain, origin + time, settle);
	ck_assert_msg(tracker_flush(drain.tracker) == 0, "%s", validator_failure(validator));
}

/* Threads 1 to 4 are known, and 2 belongs to process 1. */
static void start_at(uint64_t time)
{
	origin = time;
	validator = validator_new(event_batch_append, &seen);
	ck_ok(tracker_new(validator_write, validator, &drain.tracker));
	repair_advance(tracker_output(drain.tracker), origin);
	for (uint16_t cpu = 0; cpu < N_CPUS; cpu++)
		ck_ok(merge_add_ring(&drain.merge, cpu, records[cpu], SLOTS, &controls[cpu]));
	for (uint32_t tid = 1; tid <= 4; tid++)
		describe(0, tid, tid == 2 ? 1 : tid, 100 + tid);
	run_until(1, false);
}

/* The events that the last drain gave, as "TIME@CPU what", with * for synthetic. */
static const char *story(void)
{
	static char text[1024];
	FILE *out = fmemopen(text, sizeof(text), "w");

	text[0] = '\0';
	for (const struct event *e = seen.events; seen.count && e < seen.events + seen.count; e++) {
		fprintf(out, "%s%lu@%d ", e > seen.events ? ", " : "", e->time - origin,
			(int16_t)e->cpu);
		if (e->kind == EVENT_SWITCH)
			fprintf(out, "%u%s>%u", e->change.prev,
				thread_state_names[e->change.prev_state], e->change.next);
		else if (e->kind == EVENT_WAKEUP)
			fprintf(out, "wake %u", e->wakeup.tid);
		else if (e->kind == EVENT_MIGRATION)
			fprintf(out, "move %u", e->migration.tid);
		else if (e->kind == EVENT_THREAD)
			fprintf(out, "%u is %s", e->thread->id.tid, e->thread->name);
		else if (e->kind == EVENT_GAP)
			fprintf(out, "gap");
		else if (e->kind == EVENT_GAP_END)
			fprintf(out, "lost %lu", e->gap_end.lost);
		fputs(e->synthetic ? "*" : "", out);
	}
	fclose(out);
	return text;
}

#define expect_until(time, expected) \
	do { \
		run_until(time, false); \
		ck_assert_str_eq(story(), expected); \
	} while (0)

TEST(rings_are_merged_by_time_and_quiet_ones_hold_nothing_up)
{
	start_at(1000);
	put_switch(0, 20, 0, RECORD_STATE_RUNNABLE, 1);
	put_switch(0, 60, 1, RECORD_STATE_SLEEPING, 0);
	put_wakeup(4, 10, 1, 0);
	expect_until(50, "10@0 wake 1, 20@0 0R>1");
	ck_assert_uint_eq(controls[0].tail, 1);
	expect_until(70, "60@0 1S>0");
}

TEST(a_late_record_does_not_turn_time_back)
{
	start_at(1000);
	run_until(100, false);
	put_wakeup(1, 90, 3, 1);
	put_wakeup(2, 110, 4, 2);
	expect_until(200, "100@1 wake 3, 110@2 wake 4");
}

TEST(stamps_may_wrap_and_a_sleep_may_outlast_a_pass)
{
	start_at((UINT64_C(1) << (64 - STAMP_TIME_SHIFT)) - 50);
	put_wakeup(1, 60, 3, 1);
	put_wakeup(0, 40, 4, 0);
	put_wakeup(2, 30 * NS_PER_DAY, 1, 2);
	expect_until(31 * NS_PER_DAY, "40@0 wake 4, 60@1 wake 3, 2592000000000000@2 wake 1");
}

TEST(random_rings_come_out_sorted_and_whole)
{
	uint64_t times[N_CPUS] = {}, last = 0, written = 0, taken = 0;
	struct merged_record out[7];

	start_at(1000);
	for (uint64_t now = 1000; now <= 300000; now += 1000) {
		size_t count;

		for (uint16_t cpu = 0; cpu < N_CPUS; cpu++)
			for (; times[cpu] < now + 200; written++)
				put(cpu, times[cpu] += 25 + random_below(100 * (cpu + 1)),
				    RECORD_SWITCH, cpu);
		merge_begin(&drain.merge, origin + now - 1000);
		while ((count = merge_take(&drain.merge, origin + now + (now == 300000 ? now : 0),
					   out, ELEMENTS(out))))
			for (size_t i = 0; i < count; last = out[i++].time, taken++)
				if (out[i].time < last || out[i].body != out[i].cpu)
					ck_abort_msg("record %lu", taken);
		merge_end(&drain.merge);
	}
	ck_assert_uint_eq(taken, written);
}

TEST(waking_a_thread_that_has_not_slept_starts_no_wait)
{
	start_at(1000);
	put_switch(0, 10, 0, RECORD_STATE_RUNNABLE, 1);
	put_wakeup(1, 20, 1, 0);
	put_switch(0, 30, 1, RECORD_STATE_PREEMPTED, 3);
	put_wakeup(1, 40, 1, 0);
	put_wakeup(1, 50, 0, 1);
	expect_until(100, "10@0 0R>1, 30@0 1R+>3");
}

TEST(a_second_wakeup_is_kept_since_it_shows_an_unseen_run)
{
	start_at(1000);
	put_wakeup(1, 10, 1, 0);
	put_wakeup(1, 20, 1, 0);
	put_switch(0, 30, 0, RECORD_STATE_RUNNABLE, 1);
	put_switch(0, 40, 1, RECORD_STATE_PREEMPTED, 3);
	put_wakeup(1, 50, 1, 0);
	expect_until(100, "10@0 wake 1, 20@0 wake 1, 30@0 0R>1, 40@0 1R+>3");
}

TEST(each_cpu_is_idle_by_itself)
{
	start_at(1000);
	put_switch(0, 10, 0, RECORD_STATE_RUNNABLE, 1);
	put_switch(1, 11, 0, RECORD_STATE_RUNNABLE, 3);
	put_switch(0, 20, 1, RECORD_STATE_SLEEPING, 0);
	put_switch(1, 21, 3, RECORD_STATE_IDLE, 0);
	expect_until(100, "10@0 0R>1, 11@1 0R>3, 20@0 1S>0, 21@1 3I>0");
}

TEST(descriptions_are_sorted_in_and_a_missing_one_gets_a_stand_in)
{
	start_at(1000);
	describe(30, 9, 9, 5);
	describe(10, 8, 8, 5);
	describe(15, 3, 3, 103); /* nothing new */
	put_wakeup(0, 10, 8, 0);
	put_wakeup(0, 20, 9, 0);
	expect_until(
		100,
		"10@0 8 is known, 10@0 wake 8, 20@0 9 is <unknown>, 20@0 wake 9, 30@0 9 is known");
}

TEST(a_tid_that_changes_on_the_cpu_is_handed_over)
{
	start_at(1000);
	put_switch(1, 5, 0, RECORD_STATE_RUNNABLE, 1);
	put_switch(0, 10, 0, RECORD_STATE_RUNNABLE, 2);
	put(0, 20, RECORD_RUNNING, record_body(0, 1, 0, 0)); /* 2 has called exec */
	put_switch(0, 30, 1, RECORD_STATE_SLEEPING, 0);
	expect_until(100, "5@1 0R>1, 10@0 0R>2, 20@1 1?>0*, 20@0 2X>1*, 30@0 1S>0");
}

TEST(a_switch_that_was_never_reported_is_mended_and_kills_nobody)
{
	start_at(1000);
	put_switch(0, 10, 0, RECORD_STATE_RUNNABLE, 2);
	put_switch(0, 20, 1, RECORD_STATE_SLEEPING, 0);
	expect_until(100, "10@0 0R>2, 20@0 2?>1*, 20@0 1S>0");
}

TEST(a_thread_that_may_have_run_in_a_gap_can_be_woken_elsewhere)
{
	start_at(1000);
	put(1, 5, RECORD_GAP, record_body(0, 0, 0, 0));
	controls[1].last_loss_time = UINT64_MAX;
	put_wakeup(0, 10, 3, 1);
	put(0, 20, RECORD_MIGRATION, record_body(0, 3, 1, 2));
	put_wakeup(0, 21, 3, 2);
	expect_until(100, "5@1 gap, 10@1 wake 3, 20@2 move 3, 21@2 wake 3");
}

static void lose(uint16_t cpu, uint64_t time, uint64_t total, uint32_t current)
{
	controls[cpu].lost[LOST_EVENTS] = total;
	controls[cpu].last_loss_time = origin + time;
	controls[cpu].current = current;
}

TEST(a_gap_is_counted_once_whoever_ends_it)
{
	start_at(1000);
	put_wakeup(1, 5, 3, 1);
	put(0, 10, RECORD_GAP, record_body(0, 0, 0, 0));
	lose(0, 60, 7, 4);
	expect_until(50, "5@1 wake 3, 10@0 gap");
	run_until(55, true);
	ck_assert_str_eq(story(), "55@0 lost 7, 55@0 gap");

	/* The CPU goes quiet, and later ends the gap itself. 3 may have run and slept meanwhile. */
	lose(0, 70, 9, 4);
	expect_until(100, "100@0 lost 2, 100@0 0R>4*");
	put(0, 110, RECORD_LOST, lost_body(LOST_EVENTS, 9));
	put(0, 110, RECORD_RESUME, record_body(0, 4, 0, 0));
	put_wakeup(0, 110, 3, 1);
	expect_until(200, "110@1 wake 3");
}

TEST(a_suspend_ends_and_restores_the_schedule)
{
	struct note suspend = {.size = sizeof(suspend), .kind = NOTE_SUSPEND};

	start_at(1000);
	put_switch(0, 10, 0, RECORD_STATE_RUNNABLE, 1);
	put_wakeup(0, 11, 3, 0);
	run_until(15, false);
	suspend.time = origin + 20;
	suspend.value = origin + 900;
	ck_ok(note_queue_add(&drain.notes, &suspend));
	put_switch(0, 800, 1, RECORD_STATE_SLEEPING, 3);
	run_until(1000, false);
	ck_assert(strncmp(story(), "20@-1 gap, 900@-1 lost 0, ", 26) == 0);
	ck_assert_ptr_nonnull(strstr(story(), "known, 900@0 0R>1*, 900@0 wake 3*, 900@0 1S>3"));
}

TEST(the_dead_are_forgotten_but_not_at_once)
{
	static __u64 described[(TID_MASK + 1) / 64] = {0x1f};
	const struct sched_state *state;

	start_at(1000);
	state = &tracker_output(drain.tracker)->state;
	for (uint32_t tid = 100; tid < 200; tid++) {
		describe(tid, tid, tid, 5);
		put_switch(0, tid, tid == 100 ? 0 : tid - 1, RECORD_STATE_DEAD, tid);
		run_until(tid + 1, false);
	}
	for (uint64_t pass = 1; pass <= 2; pass++) {
		ck_assert_uint_eq(state->threads.count, 104);
		run_until(pass * NS_PER_SEC, false);
		tracker_sweep(drain.tracker, described);
	}
	ck_assert_uint_eq(state->threads.count, 5); /* the last is still running */
}

TEST(a_thread_that_exited_in_a_gap_is_forgotten_however_few_did)
{
	static __u64 described[(TID_MASK + 1) / 64] = {0x1f & ~(1 << 3)};
	const struct sched_state *state;

	start_at(1000);
	state = &tracker_output(drain.tracker)->state;
	put(0, 10, RECORD_GAP, 0);
	lose(0, 20, 3, 0);
	for (uint64_t pass = 1; pass <= 2; pass++) {
		ck_assert_ptr_nonnull(sched_state_thread(state, 3));
		run_until(pass * NS_PER_SEC, false);
		tracker_sweep(drain.tracker, described);
	}
	ck_assert(!sched_state_thread(state, 3) && state->threads.count == 3);
}

TEST(only_a_switch_that_the_kernel_kept_back_counts_as_unreported)
{
	start_at(1000);
	put_switch(0, 10, 3, RECORD_STATE_SLEEPING, 2); /* the first on its CPU */
	put_switch(0, 20, 1, RECORD_STATE_SLEEPING, 4); /* 2 has called exec */
	run_until(25, false);
	ck_assert_uint_eq(tracker_output(drain.tracker)->unreported_switches, 0);
	put_switch(0, 30, 3, RECORD_STATE_SLEEPING, 0);
	run_until(35, false);
	ck_assert_uint_eq(tracker_output(drain.tracker)->unreported_switches, 1);
}
