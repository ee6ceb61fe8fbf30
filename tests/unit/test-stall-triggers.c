/* SPDX-License-Identifier: MIT */

/* When stalls become incidents. */

#include "analysis/stalls/finder.h"
#include "daemon/incidents/watcher.h"
#include "tests/unit/scene.h"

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
	ck_ok(analysis_write(analysis, scene.recorder.batch.events, scene.recorder.batch.count));
	for (int second = 0; second < 10; second++) {
		pass(1000);
		ck_ok(analysis_write(analysis,
				     &(struct event){scene.now, EVENT_CLOCK,
						     .wall_time = scene.now + NS_PER_DAY},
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
