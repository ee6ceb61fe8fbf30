/* SPDX-License-Identifier: MIT */

#include "daemon/stacks/callers.h"

#include <pthread.h>
#include <sys/queue.h>

#include "base/id-table.h"

/* An answer is kept until the drain has certainly reached its note. */
#define ANSWER_AGE NS_PER_SEC
/* The unwinder parses others' files, and so is not trusted to send only what is due. */
#define MAX_ANSWER_BYTES (32 * MIB)
#define PATIENCE_CHECK (20 * NS_PER_MS)

struct answer {
	uint32_t ticket;
	struct stack *frames;
};

struct expectation {
	STAILQ_ENTRY(expectation) link;
	uint32_t ticket;
	uint64_t since;
	struct stack *stack;
};

struct callers {
	bool is_open;
	struct id_table recent, older;
	size_t recent_bytes;
	uint64_t recent_since;
	STAILQ_HEAD(expectations, expectation) expected;
	struct stack *none; /* for those that get no answer */
};

/* Stacks outlive whatever made them, so they all share these. */
static pthread_mutex_t arrival_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t arrival = PTHREAD_COND_INITIALIZER;

static struct stack *find_answer(const struct callers *callers, uint32_t ticket)
{
	const struct answer *answer =
		id_table_find(&callers->recent, ticket) ?: id_table_find(&callers->older, ticket);

	return answer ? answer->frames : NULL;
}

static void age_answers(struct callers *callers)
{
	const struct answer *answer;

	ID_TABLE_FOREACH(answer, &callers->older)
		stack_unref(answer->frames);
	id_table_clear(&callers->older);
	callers->older = callers->recent;
	callers->recent = ID_TABLE(struct answer);
	callers->recent_bytes = 0;
}

bool callers_expect(struct callers *callers, uint32_t ticket, struct stack *stack)
{
	struct stack *frames = find_answer(callers, ticket);
	struct expectation *expectation;

	if (frames) {
		stack->callers = stack_ref(frames);
		return true;
	}
	expectation = callers->is_open ? malloc(sizeof(*expectation)) : NULL;
	if (!expectation)
		return false;
	*expectation = (struct expectation){{}, ticket, boot_time(), stack_ref(stack)};
	STAILQ_INSERT_TAIL(&callers->expected, expectation, link);
	return true;
}

void callers_add(struct callers *callers, uint32_t ticket, struct stack *frames)
{
	struct answer *answer = ticket && callers->recent_bytes < MAX_ANSWER_BYTES
					? id_table_ensure(&callers->recent, ticket)
					: NULL;

	if (!answer || answer->frames)
		return;
	answer->frames = stack_ref(frames);
	callers->recent_bytes += sizeof(*answer) + sizeof(*frames) + frames->size;
}

void callers_settle(struct callers *callers)
{
	struct expectation *expectation = STAILQ_FIRST(&callers->expected), *next;
	uint64_t now = boot_time();
	bool has_news = false;

	STAILQ_INIT(&callers->expected);
	for (; expectation; expectation = next) {
		struct stack *frames = find_answer(callers, expectation->ticket);

		next = STAILQ_NEXT(expectation, link);
		if (!frames && callers->is_open && now - expectation->since < CALLERS_TIMEOUT) {
			STAILQ_INSERT_TAIL(&callers->expected, expectation, link);
			continue;
		}
		expectation->stack->callers = stack_ref(frames ?: callers->none);
		stack_unref(expectation->stack);
		free(expectation);
		has_news = true;
	}
	if (has_news) {
		pthread_mutex_lock(&arrival_lock);
		pthread_cond_broadcast(&arrival);
		pthread_mutex_unlock(&arrival_lock);
	}
	if (now - callers->recent_since >= ANSWER_AGE) {
		age_answers(callers);
		callers->recent_since = now;
	}
}

void callers_set_open(struct callers *callers, bool is_open)
{
	callers->is_open = is_open;
	callers_settle(callers);
}

struct callers *callers_new(void)
{
	struct callers *callers = calloc(1, sizeof(*callers));

	if (!callers || stack_new("", 0, &callers->none) < 0) {
		free(callers);
		return NULL;
	}
	callers->recent = callers->older = ID_TABLE(struct answer);
	STAILQ_INIT(&callers->expected);
	return callers;
}

void callers_free(struct callers *callers)
{
	if (!callers)
		return;
	callers_set_open(callers, false);
	age_answers(callers);
	age_answers(callers);
	stack_unref(callers->none);
	free(callers);
}

static void await_arrival(const struct stack *stack)
{
	const struct timespec until = timespec_from_ns(clock_now(CLOCK_MONOTONIC) + PATIENCE_CHECK);

	pthread_mutex_lock(&arrival_lock);
	if (!stack->callers)
		pthread_cond_clockwait(&arrival, &arrival_lock, CLOCK_MONOTONIC, &until);
	pthread_mutex_unlock(&arrival_lock);
}

void callers_complete(struct event *event, bool (*may_wait)(void *userdata), void *userdata)
{
	struct stack *stack = event->stack.frames, *frames, *whole;

	while (!(frames = stack->callers) && boot_time() < event->time + CALLERS_TIMEOUT &&
	       may_wait(userdata))
		await_arrival(stack);
	event->stack.awaits_callers = false;
	whole = !frames ? NULL : stack->size == 0 ? stack_ref(frames) : stack_join(stack, frames);
	if (!whole)
		return;
	event->stack.frames = whole;
	stack_unref(stack);
}
