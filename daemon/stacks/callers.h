/* SPDX-License-Identifier: MIT */
#pragma once

/*
 * User frames come from the unwinder some time after their event. The drain never waits for them:
 * it passes the event on with its kernel frames, and a consumer's own thread waits for the rest.
 */

#include "base/clock.h"
#include "model/event.h"

/* After this long, an event goes on without them. */
#define CALLERS_TIMEOUT (2 * NS_PER_SEC)

struct callers;

/* NULL without memory. callers_free() accepts NULL. */
struct callers *callers_new(void);
void callers_free(struct callers *callers);

/* These are for the event loop. The first returns whether the stack may yet get its callers. */
bool callers_expect(struct callers *callers, uint32_t ticket, struct stack *stack);
/* The frames may come before they are expected. */
void callers_add(struct callers *callers, uint32_t ticket, struct stack *frames);
/* After some of those, and now and then: hands them over, and forgets what is too old. */
void callers_settle(struct callers *callers);
/* Whether an unwinder is there. Without one, nobody waits. */
void callers_set_open(struct callers *callers, bool is_open);

/*
 * For a consumer's thread, and its own copy of an event that awaits callers: puts the whole stack
 * there. It waits only while may_wait() says so.
 */
void callers_complete(struct event *event, bool (*may_wait)(void *userdata), void *userdata);
