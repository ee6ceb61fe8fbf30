/* SPDX-License-Identifier: MIT */
#pragma once

/* What the analysis tells its user. Any function may be NULL. An error ends the analysis. */

#include <stdbool.h>

#include "analysis/tally.h"

struct actor;
struct cgroup_node;
struct event;
struct overview;
struct wait;

struct observer {
	/* One host's stream begins, or has ended and is tallied. A live stream has neither. */
	int (*on_stream_begin)(void *userdata, const struct overview *overview);
	int (*on_stream_end)(void *userdata, const struct overview *overview);
	/*
	 * Says whether a new actor is selected, and where it is tallied. previous is what the same
	 * thread was until now, or NULL.
	 */
	int (*on_actor)(void *userdata, struct actor *actor, const struct actor *previous);
	void (*on_actor_gone)(void *userdata, struct actor *actor);
	/* Selected threads of a cgroup have waited behind the culprit, this long between them. */
	void (*on_blame)(void *userdata, const struct cgroup_node *victims,
			 const struct actor *culprit, enum cause cause, uint64_t ns);
	/* A selected thread's wait has ended. */
	int (*on_wait)(void *userdata, const struct wait *wait);
	/*
	 * A program's event, with the thread's tally brought up to its time. Without an actor, it
	 * says that the stream has broken off, and all tallies are up to then.
	 */
	int (*on_app)(void *userdata, const struct actor *actor, const struct event *event);
	bool wants_culprits; /* whether on_wait may call wait_culprits() */
	void *userdata;
};
