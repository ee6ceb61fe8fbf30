/* SPDX-License-Identifier: MIT */

#include "daemon/feed/feed.h"

#include <errno.h>

#include "base/clock.h"
#include "base/log.h"
#include "channel/patterns.h"
#include "daemon/capture/capture.h"
#include "daemon/feed/user-stacks.h"
#include "model/batch.h"

/*
 * The timer follows the rate, for drains of about this many records: small enough that the daemon
 * never keeps a CPU from others for long. The programs ring the doorbell if a burst outruns it.
 */
#define RECORDS_PER_DRAIN 8192
#define MIN_INTERVAL (5 * NS_PER_MS)
#define MAX_INTERVAL (500 * NS_PER_MS)
/* Its doorbell costs a program a system call, so the timer stays short while programs write in
 * bulk. */
#define BUSY_INTERVAL (10 * NS_PER_MS)
#define BUSY_TIME NS_PER_SEC
#define BUSY_EVENTS 1024
#define HURRIED_INTERVAL (2 * NS_PER_MS)
#define TICK_INTERVAL (900 * NS_PER_MS) /* so that every second idle drain ticks */

DEFINE_CLEANUP(struct feed *, feed_free)

struct feed {
	sd_event *loop;
	struct capture *capture;
	sd_event_source *timer, *doorbell;
	struct consumers consumers;
	struct callers *callers;
	struct user_stacks *stacks;
	const struct consumer *joining; /* its categories count, but it has yet to begin */
	const struct side_source *side;
	bool must_choose; /* there may be events that not every consumer wants */
	unsigned n_holds;
	struct event_batch chosen;
	struct event_counts counts;
	uint64_t ring_size, last_drain, last_tick, busy_until;
	uint64_t lost_on_cpu[MAX_CPUS];
};

bool feed_is_attached(const struct feed *feed)
{
	return !LIST_EMPTY(&feed->consumers);
}

static void exit_on_error(struct feed *feed, int result)
{
	int code;

	if (result < 0 && sd_event_get_exit_code(feed->loop, &code) < 0)
		sd_event_exit(feed->loop, log_error(result, "Capturing failed: %m"));
}

static void count_events(struct feed *feed, const struct event *events, size_t count)
{
	uint64_t lost = feed->counts.lost;

	event_counts_add(&feed->counts, events, count);
	for (size_t i = 0; feed->counts.lost != lost && i < count; i++)
		if (events[i].kind == EVENT_GAP_END && events[i].cpu != ALL_CPUS)
			feed->lost_on_cpu[events[i].cpu] += events[i].gap_end.lost;
}

static int distribute(void *userdata, const struct event *events, size_t count)
{
	struct feed *feed = userdata;
	struct event_batch *chosen = &feed->chosen;
	struct consumer *consumer;
	int r = 0;

	if (feed_is_attached(feed))
		count_events(feed, events, count);
	user_stacks_see(feed->stacks, events, count);
	LIST_FOREACH(consumer, &feed->consumers, link) {
		bool all = !feed->must_choose;

		if (consumer == feed->joining)
			continue;
		if (r >= 0 && !all)
			r = consumer_choose(consumer, events, count, capture_state(feed->capture),
					    chosen);
		if (r >= 0 && (all || chosen->count > 0))
			r = consumer_offer(consumer, all ? events : chosen->events,
					   all ? count : chosen->count,
					   capture_state(feed->capture),
					   capture_time(feed->capture));
		event_batch_clear(chosen);
	}
	return r;
}

static void schedule_drain(struct feed *feed, uint64_t interval)
{
	sd_event_source_set_time_relative(feed->timer, interval / NS_PER_US);
	sd_event_source_set_enabled(feed->timer, SD_EVENT_ONESHOT);
}

static void drain(struct feed *feed)
{
	uint64_t app_events = feed->counts.of[COUNTS_APP_EVENTS];
	ssize_t count = capture_drain(feed->capture, false);
	uint64_t now = capture_time(feed->capture), interval;
	struct consumer *consumer;

	exit_on_error(feed, (int)MIN(count, 0));
	if (now - feed->last_tick >= TICK_INTERVAL) {
		feed->last_tick = now;
		LIST_FOREACH(consumer, &feed->consumers, link)
			exit_on_error(feed,
				      consumer_tick(consumer, capture_state(feed->capture), now));
	}

	interval = MIN(now - feed->last_drain, MAX_INTERVAL) * RECORDS_PER_DRAIN / MAX(count, 1);
	feed->last_drain = now;
	if (feed->counts.of[COUNTS_APP_EVENTS] - app_events >= BUSY_EVENTS)
		feed->busy_until = now + BUSY_TIME;
	schedule_drain(feed, CLAMP(interval, MIN_INTERVAL,
				   now < feed->busy_until ? BUSY_INTERVAL : MAX_INTERVAL));
}

static int on_timer(sd_event_source *source, uint64_t usec, void *userdata)
{
	drain(userdata);
	return 0;
}

static int on_doorbell(sd_event_source *source, int fd, uint32_t events, void *userdata)
{
	if (feed_is_attached(userdata))
		drain(userdata);
	return 0;
}

int feed_new(sd_event *loop, uint64_t ring_size, struct pod_names *pods, const char *control_socket,
	     struct feed **ret)
{
	CLEANUP(feed_free) struct feed *feed = calloc(1, sizeof(*feed));
	int r;

	if (!feed)
		return -ENOMEM;
	feed->loop = loop;
	for (feed->ring_size = 1; feed->ring_size < ring_size;)
		feed->ring_size *= 2;
	feed->callers = callers_new();
	r = feed->callers ? capture_new(feed->ring_size, pods, feed->callers, distribute, feed,
					&feed->capture)
			  : -ENOMEM;
	if (r >= 0 && !(feed->stacks = user_stacks_new(loop, control_socket,
						       capture_stack_hooks(feed->capture),
						       feed->callers, &feed->consumers)))
		r = -ENOMEM;
	if (r >= 0)
		r = sd_event_add_time(loop, &feed->timer, CLOCK_MONOTONIC, UINT64_MAX, 1, on_timer,
				      feed);
	if (r >= 0)
		r = sd_event_add_io(loop, &feed->doorbell, capture_doorbell_fd(feed->capture),
				    EPOLLIN | EPOLLET, on_doorbell, feed);
	if (r < 0)
		return r;
	*ret = TAKE(feed);
	return 0;
}

void feed_free(struct feed *feed)
{
	if (!feed)
		return;
	sd_event_source_disable_unref(feed->timer);
	sd_event_source_disable_unref(feed->doorbell);
	user_stacks_free(feed->stacks);
	capture_free(feed->capture);
	callers_free(feed->callers);
	event_batch_done(&feed->chosen);
	free(feed);
}

uint64_t feed_sync(struct feed *feed)
{
	if (feed_is_attached(feed) && feed->n_holds == 0)
		exit_on_error(feed, (int)MIN(capture_drain(feed->capture, true), 0));
	return capture_time(feed->capture);
}

void feed_hold(struct feed *feed)
{
	feed->n_holds++;
}

void feed_release(struct feed *feed)
{
	feed->n_holds--;
}

void feed_join(struct feed *feed, const struct side_source *side)
{
	feed->side = side;
	capture_join(feed->capture, side);
}

void feed_hurry(struct feed *feed)
{
	uint64_t now = boot_time(), due = feed->last_drain + HURRIED_INTERVAL;

	if (feed_is_attached(feed))
		schedule_drain(feed, due - MIN(due, now));
}

unsigned feed_kernel_categories(const struct feed *feed)
{
	const struct consumer *consumer;
	unsigned categories = 0;

	LIST_FOREACH(consumer, &feed->consumers, link)
		categories |= consumer->categories.kernel;
	return categories;
}

bool feed_wants_programs(const struct feed *feed)
{
	const struct consumer *consumer;

	LIST_FOREACH(consumer, &feed->consumers, link)
		if (*consumer->categories.programs)
			return true;
	return false;
}

bool feed_wants(const struct feed *feed, const char *category)
{
	const struct consumer *consumer;

	LIST_FOREACH(consumer, &feed->consumers, link)
		if (patterns_match(consumer->categories.programs, category))
			return true;
	return false;
}

static bool wants_user_stacks(const struct feed *feed)
{
	const struct consumer *consumer;

	LIST_FOREACH(consumer, &feed->consumers, link)
		if (*consumer->categories.stacks)
			return true;
	return false;
}

void feed_set_stack_rate(struct feed *feed, unsigned rate)
{
	user_stacks_set_rate(feed->stacks, rate);
}

int feed_stack_error(const struct feed *feed)
{
	return user_stacks_error(feed->stacks);
}

/* Attaches or detaches the optional hooks, and turns programs' categories on or off. */
static int apply_requested_categories(struct feed *feed)
{
	bool interrupts = feed_kernel_categories(feed) & CATEGORY_IRQ;

	feed->must_choose |= interrupts || feed_wants_programs(feed) || wants_user_stacks(feed);
	user_stacks_follow(feed->stacks, capture_state(feed->capture));
	if (feed->side)
		feed->side->apply_requested_categories(feed->side->userdata);
	return capture_watch_interrupts(feed->capture, interrupts);
}

int feed_set_categories(struct feed *feed, struct consumer *consumer,
			const struct categories *categories)
{
	uint64_t time = feed_sync(feed);

	return consumer_set_categories(consumer, categories, capture_state(feed->capture), time)
		       ?: apply_requested_categories(feed);
}

unsigned feed_categories(const struct feed *feed, unsigned asked)
{
	return asked | CATEGORY_SLEEP_KINDS |
	       (capture_sees_throttling(feed->capture) ? CATEGORY_THROTTLING : 0);
}

static void stop_if_unused(struct feed *feed)
{
	apply_requested_categories(feed);
	if (feed_is_attached(feed))
		return;
	feed->must_choose = false;
	sd_event_source_set_enabled(feed->timer, SD_EVENT_OFF);
	capture_stop(feed->capture);
}

int feed_add(struct feed *feed, struct consumer *consumer, uint64_t *ret_time)
{
	bool first = !feed_is_attached(feed);
	uint64_t time;
	int r;

	if (first) {
		r = capture_start(feed->capture);
		if (r < 0)
			return r;
		feed->last_drain = capture_time(feed->capture);
		schedule_drain(feed, MIN_INTERVAL);
	}

	LIST_INSERT_HEAD(&feed->consumers, consumer, link);
	feed->joining = consumer;
	r = consumer_read_subjects(consumer) ?: apply_requested_categories(feed);
	time = first ? capture_time(feed->capture) : feed_sync(feed);
	feed->joining = NULL;
	r = r ?: consumer_begin(consumer, capture_state(feed->capture), time);
	if (r < 0) {
		LIST_REMOVE(consumer, link);
		selector_done(&consumer->stack_subjects);
		stop_if_unused(feed);
		return r;
	}
	*ret_time = time;
	return 0;
}

uint64_t feed_remove(struct feed *feed, struct consumer *consumer)
{
	uint64_t time = feed_sync(feed);

	LIST_REMOVE(consumer, link);
	selector_done(&consumer->stack_subjects);
	exit_on_error(feed, consumer_end(consumer, time));
	stop_if_unused(feed);
	return time;
}

const struct event_counts *feed_counts(const struct feed *feed)
{
	return &feed->counts;
}

struct feed_status feed_status(struct feed *feed)
{
	feed_sync(feed);
	return (struct feed_status){
		.counts = feed->counts,
		.lost_on_cpu = feed->lost_on_cpu,
		.attached = feed_is_attached(feed),
		.ring_size = feed->ring_size,
		.threads = capture_state(feed->capture)->threads.count,
		.unreported_switches = capture_unreported_switches(feed->capture),
		.stacks_skipped = stack_hooks_skipped(capture_stack_hooks(feed->capture)),
		.rings = capture_ring_count(feed->capture),
	};
}
