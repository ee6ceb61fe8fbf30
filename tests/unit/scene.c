/* SPDX-License-Identifier: MIT */

#include "tests/unit/scene.h"

#include "model/categories.h"
#include "model/header.h"

struct scene scene;

void say(struct event event)
{
	event.time = scene.now;
	repair_add(&scene.recorder, event);
}

void pass(double ms)
{
	scene.now += MS(ms);
}

static void make_runnable(uint32_t tid, uint32_t waker, enum sleep_kind via)
{
	say((struct event){.kind = EVENT_WAKEUP,
			   .cpu = tid,
			   .wakeup = {tid, waker, DEFAULT_PRIORITY,
				      waker ? WAKER_THREAD : WAKER_HARDIRQ, .via = via}});
}

void wake(uint32_t tid, uint32_t waker, enum sleep_kind via)
{
	make_runnable(tid, waker, via);
	pass(0.001);
	say((struct event){.kind = EVENT_SWITCH,
			   .cpu = tid,
			   .change = {0, tid, DEFAULT_PRIORITY, DEFAULT_PRIORITY}});
}

void fall_asleep(uint32_t tid, struct sleep sleep)
{
	pass(0.02);
	say((struct event){
		.kind = EVENT_SWITCH,
		.cpu = tid,
		.change = {tid, 0, DEFAULT_PRIORITY, DEFAULT_PRIORITY,
			   sleep.kind == SLEEP_DISK ? THREAD_UNINTERRUPTIBLE : THREAD_SLEEPING,
			   sleep}});
}

void begin(void)
{
	CLEANUP(json_object_put)
	json_object *header = header_new(NULL, CATEGORY_SCHED | CATEGORY_SLEEP_KINDS, 0);

	repair_reset(&scene.recorder);
	scene.recorder.time = 0;
	scene.now = START;
	say((struct event){.kind = EVENT_FILE_BEGIN, .header = header});
	for (uint32_t tid = SERVER; tid <= CLIENT; tid++) {
		CLEANUP(thread_info_unref)
		struct thread_info *info =
			thread_info_new(&(struct thread_identity){tid, tid, 1, 1}, "t", "t");

		say((struct event){.kind = EVENT_THREAD, .thread = info, .sleep = on_timer});
	}
	wake(SERVER, DEVICE, SLEEP_TIMER);
}

void sleep_until_woken(struct sleep sleep, double ms, uint32_t waker, bool computes,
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

void serve(int count, struct sleep sleep)
{
	while (count-- > 0)
		sleep_until_woken(sleep, 5, CLIENT, false,
				  sleep.kind == SLEEP_POLL ? SLEEP_SOCKET : SLEEP_UNKNOWN);
}

struct verdict conclude(void)
{
	static struct selector selector;

	if (!selector.criteria)
		ck_ok(selector_add(&selector, BY_TID, "1"));
	say((struct event){.kind = EVENT_FILE_END});
	check_promises(&scene.recorder.batch);
	report_free(TAKE(scene.report));
	tally_done(&scene.total);
	ck_ok(report_new(
		&(struct report_options){&selector, .with_hosts = true, .with_stalls = true},
		&scene.report));
	ck_ok(analysis_write(report_analysis(scene.report), scene.recorder.batch.events,
			     scene.recorder.batch.count));
	ck_ok(report_total(scene.report, &scene.total));
	return digest_verdict(report_digest(scene.report), &scene.total,
			      analysis_overview(report_analysis(scene.report)));
}
