/* SPDX-License-Identifier: MIT */
#pragma once

/* The stacks and the steal time that have been seen of one thread, for the steps of a path. */

#include "analysis/code.h"
#include "analysis/tally.h"
#include "model/event.h"

struct sighting {
	uint64_t end, ns;    /* a sample stands for that long, but counts at its end alone */
	struct stack *stack; /* NULL for steal time */
	uint32_t sleeper;    /* the tid that a release wakes */
};

/* In order of time. */
struct sighting_list {
	struct sighting *list;
	size_t count, capacity;
};

/* Starts out as zeros. */
struct sightings {
	struct sighting_list samples, sleeps, steals, releases;
};

/* To make room, it may forget those that ended before that time. */
int sighting_add(struct sighting_list *list, struct sighting sighting, uint64_t needed_since);
/* Accepts NULL. */
void sightings_free(struct sightings *sightings);

/* What a thread did in its steps of a path. Starts out as zeros. */
struct whereabouts {
	struct code_votes running, asleep[N_REASONS];
	uint64_t stolen;
	struct stack *release; /* where it woke the thread behind it on the path, or NULL */
};

struct step;

/* *whereabouts is made at the first need. */
int whereabouts_add(struct whereabouts **whereabouts, const struct step *step);
/* Where it spent that much time in that state, borrowed. These two accept NULL. */
struct code whereabouts_code(const struct whereabouts *whereabouts, enum time_kind state,
			     uint8_t reason, uint64_t ns);
void whereabouts_free(struct whereabouts *whereabouts);
