/* SPDX-License-Identifier: MIT */

/* A consumer's share of the stream, on a real worker that the test can hold up. */

#include <semaphore.h>

#include "base/units.h"
#include "daemon/feed/consumer.h"
#include "tests/unit/world.h"

static struct event_batch received;
static struct sched_state state;
static struct consumer consumer;
static sd_event *loop;
static sem_t released, reached;

static int wait_for_release(void *context, uint64_t time)
{
	return sem_wait(&released);
}

static int announce(void *context, uint64_t time)
{
	return sem_post(&reached);
}

static void catch_up(void)
{
	ck_ok(worker_call(consumer.worker, announce, 0, NULL, NULL) ?: sem_wait(&reached));
}

static void start(const char *categories, size_t max_backlog)
{
	sched_state_init(&state);
	sem_init(&released, 0, 0);
	sem_init(&reached, 0, 0);
	consumer.max_backlog = max_backlog;
	ck_ok(categories_add(&consumer.categories, categories));
	ck_ok(sd_event_new(&loop));
	ck_ok(worker_new(loop, "test", event_batch_append, &received, &consumer.worker));
}

static void stop(void)
{
	worker_free(TAKE(consumer.worker));
	check_promises(&received);
}

/* As the feed does. */
static void offer(const struct event *events, size_t count)
{
	CLEANUP(event_batch_done) struct event_batch chosen = {};

	for (size_t i = 0; i < count; i++)
		sched_state_apply(&state, &events[i]);
	ck_ok(consumer_choose(&consumer, events, count, NULL, &chosen));
	if (chosen.count > 0)
		ck_ok(consumer_offer(&consumer, chosen.events, chosen.count, &state,
				     events[count - 1].time));
}

static size_t count_kind(enum event_kind kind)
{
	size_t count = 0;

	for (size_t i = 0; i < received.count; i++)
		count += received.events[i].kind == kind;
	return count;
}

TEST(a_consumer_that_falls_behind_gets_a_gap_that_counts_what_it_missed_and_then_the_state)
{
	struct event_counts offered = {}, got = {};
	struct world world = {};

	make_schedule(&world, 9000);
	start("sched", 32 * KIB);
	for (size_t done = 0; done + 100 <= world.stream.count; done += 100) {
		if (done == 1000)
			ck_ok(worker_call(consumer.worker, wait_for_release, 0, NULL, NULL));
		if (done == 4000)
			sem_post(&released);
		if (done < 1000 || done >= 4000)
			catch_up();
		offer(world.stream.events + done, 100);
		event_counts_add(&offered, world.stream.events + done, 100);
		ck_assert_uint_lt(worker_backlog(consumer.worker), 40 * KIB);
	}
	stop();

	event_counts_add(&got, received.events, received.count);
	ck_assert(count_kind(EVENT_GAP) == 1 && count_kind(EVENT_GAP_END) == 1 && !consumer.behind);
	ck_assert(got.lost > 1000 && got.lost == consumer.total_skipped);
	ck_assert_uint_eq(event_counts_recorded(&got) + got.lost, event_counts_recorded(&offered));
	ck_assert_uint_eq(got.of[COUNTS_SWITCHES] + got.lost_switches, offered.of[COUNTS_SWITCHES]);
	event_batch_done(&world.stream);
}

static void offer_interrupt(uint64_t time, bool begins)
{
	offer(&(struct event){time, EVENT_INTERRUPT,
			      .interrupt = {interrupt_number("x", 1), true, begins}},
	      1);
}

static void offer_span(uint64_t time, const char *category, enum app_kind kind)
{
	CLEANUP(app_data_unref)
	struct app_data *data = app_data_new(fxt_text(category), fxt_text("x"), 0, NULL, 0);

	offer(&(struct event){time, EVENT_APP, .app = {1, kind, .data = data}}, 1);
}

static void set_categories(uint64_t time, const char *list)
{
	struct categories categories = {};

	ck_ok(categories_add(&categories, list)
		      ?: consumer_set_categories(&consumer, &categories, &state, time));
}

TEST(a_consumer_gets_its_own_categories_whole_also_when_they_change)
{
	CLEANUP(thread_info_unref) struct thread_info *thread = thread_info_unknown(1);

	start("sched", MIB);
	offer(&(struct event){1, EVENT_THREAD, .thread = thread}, 1);
	offer_span(2, "storage", APP_BEGIN);
	offer_span(2, MARK_CATEGORY, APP_INSTANT);
	offer_interrupt(3, true);
	catch_up();
	ck_assert(count_kind(EVENT_APP) == 1 && count_kind(EVENT_INTERRUPT) == 0);

	/* In the middle of both, and out of them again. */
	set_categories(4, "irq,stor*");
	offer_interrupt(5, false);
	offer_span(5, "net", APP_INSTANT);
	offer_interrupt(6, true);
	set_categories(7, "sched");
	offer_interrupt(8, false);
	offer_span(8, "storage", APP_END);
	stop();
	ck_assert(count_kind(EVENT_APP) == 1 + 2 && count_kind(EVENT_INTERRUPT) == 4);
}
