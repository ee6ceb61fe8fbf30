/* SPDX-License-Identifier: MIT */

#include "daemon/feed/user-stacks.h"

#include "base/log.h"
#include "daemon/stacks/unwinder.h"

#define CHECK_INTERVAL NS_PER_SEC
#define RETRY_INTERVAL (5 * NS_PER_SEC)
/* The ring bridges the time that the unwinder takes to read a large program's symbols. */
#define RING_PER_CPU (256 * KIB)
#define MIN_RING_SIZE (8 * MIB)
#define MAX_RING_SIZE (64 * MIB)

struct user_stacks {
	sd_event *loop;
	const char *control_socket;
	struct stack_hooks *hooks;
	struct callers *callers;
	const struct consumers *consumers;

	bool is_wanted, is_for_all;
	unsigned rate;
	int error;
	struct unwinder *unwinder;
	sd_event_source *timer;
	uint64_t last_try, unwanted_since;
};

static void stop(struct user_stacks *stacks)
{
	if (!stacks->unwinder)
		return;
	stack_hooks_detach(stacks->hooks);
	unwinder_free(TAKE(stacks->unwinder));
}

static int start(struct user_stacks *stacks)
{
	uint32_t size = MIN_RING_SIZE;
	CLEANUP(close) int ring = -1;
	int r;

	while (size < MAX_RING_SIZE && size < sysconf(_SC_NPROCESSORS_ONLN) * RING_PER_CPU)
		size *= 2;
	ring = stack_hooks_check(stacks->hooks) ?: stack_hooks_create_ring(size);
	r = MIN(ring, 0) ?: unwinder_new(stacks->loop, stacks->control_socket, ring, size,
					  stacks->callers, &stacks->unwinder)
		    ?: stack_hooks_attach(stacks->hooks, ring, size);
	if (r < 0)
		stop(stacks);
	return r;
}

static void try_to_start(struct user_stacks *stacks)
{
	stacks->error = start(stacks);
	stacks->last_try = boot_time();
}

/* An unwinder stays until the last events have had their chance of an answer. */
static int on_timer(sd_event_source *source, uint64_t usec, void *userdata)
{
	struct user_stacks *stacks = userdata;
	uint64_t now = boot_time();

	callers_settle(stacks->callers);
	if (stacks->unwinder && unwinder_is_gone(stacks->unwinder)) {
		stop(stacks);
		stacks->error = ERROR_UNWINDER_GONE;
		log_warning(stacks->error, "User stacks are interrupted: %m.");
	}
	if (!stacks->is_wanted && now - stacks->unwanted_since > CALLERS_TIMEOUT) {
		stop(stacks);
		return sd_event_source_set_enabled(source, SD_EVENT_OFF);
	}
	if (stacks->is_wanted && !stacks->unwinder && now - stacks->last_try >= RETRY_INTERVAL)
		try_to_start(stacks);
	return sd_event_source_set_time_relative(source, CHECK_INTERVAL / NS_PER_US);
}

static void choose(struct user_stacks *stacks, const struct thread_info *thread)
{
	const struct consumer *consumer;
	bool is_subject = false;

	LIST_FOREACH(consumer, stacks->consumers, link)
		is_subject = is_subject || consumer_wants_stacks_of(consumer, thread);
	stack_hooks_set_subject(stacks->hooks, thread->id.tid, is_subject);
}

void user_stacks_follow(struct user_stacks *stacks, const struct sched_state *state)
{
	bool was_wanted = stacks->is_wanted;
	const struct thread_slot *thread;
	const struct consumer *consumer;

	stacks->is_wanted = stacks->is_for_all = false;
	LIST_FOREACH(consumer, stacks->consumers, link) {
		stacks->is_wanted |= *consumer->categories.stacks != '\0';
		stacks->is_for_all |=
			*consumer->categories.stacks && !consumer->stack_subjects.criteria;
	}
	if (!was_wanted && !stacks->is_wanted)
		return;
	if (!stacks->is_for_all)
		ID_TABLE_FOREACH(thread, &state->threads)
			choose(stacks, thread->info);
	stack_hooks_request(stacks->hooks, stacks->is_wanted, stacks->is_for_all, stacks->rate);

	stacks->unwanted_since = boot_time();
	if (stacks->unwinder && unwinder_is_gone(stacks->unwinder))
		stop(stacks);
	if (stacks->is_wanted && !stacks->unwinder)
		try_to_start(stacks);
	sd_event_source_set_time_relative(stacks->timer, CHECK_INTERVAL / NS_PER_US);
	sd_event_source_set_enabled(stacks->timer, SD_EVENT_ON);
}

void user_stacks_see(struct user_stacks *stacks, const struct event *events, size_t count)
{
	for (size_t i = 0; stacks->is_wanted && !stacks->is_for_all && i < count; i++)
		if (events[i].kind == EVENT_THREAD)
			choose(stacks, events[i].thread);
}

void user_stacks_set_rate(struct user_stacks *stacks, unsigned rate)
{
	stacks->rate = rate;
	stack_hooks_request(stacks->hooks, stacks->is_wanted, stacks->is_for_all, rate);
}

int user_stacks_error(const struct user_stacks *stacks)
{
	return stacks->is_wanted ? stacks->error : 0;
}

struct user_stacks *user_stacks_new(sd_event *loop, const char *control_socket,
				    struct stack_hooks *hooks, struct callers *callers,
				    const struct consumers *consumers)
{
	struct user_stacks *stacks = calloc(1, sizeof(*stacks));

	if (!stacks)
		return NULL;
	*stacks = (struct user_stacks){loop, control_socket, hooks, callers, consumers, .rate = 1};
	if (sd_event_add_time(loop, &stacks->timer, CLOCK_MONOTONIC, UINT64_MAX, 0, on_timer,
			      stacks) < 0)
		free(TAKE(stacks));
	return stacks;
}

void user_stacks_free(struct user_stacks *stacks)
{
	if (!stacks)
		return;
	stop(stacks);
	sd_event_source_disable_unref(stacks->timer);
	free(stacks);
}
