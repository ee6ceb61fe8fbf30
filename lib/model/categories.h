/* SPDX-License-Identifier: MIT */
#pragma once

/* What a capture records: the kernel's events as a set of bits, and programs' by name. */

#include "base/json.h"
#include "base/problem.h"

enum category {
	CATEGORY_SCHED = 1 << 0,
	CATEGORY_IRQ = 1 << 1,
	/* Comes with sched wherever it can: a trace that has it misses no throttling. */
	CATEGORY_THROTTLING = 1 << 2,
	/* Comes with sched too: switches say why a thread sleeps. */
	CATEGORY_SLEEP_KINDS = 1 << 3,
};

#define MAX_CATEGORIES_TEXT 1024
#define CATEGORIES_HELP "sched, irq, programs' names or globs, or all (sched)"

struct categories {
	unsigned kernel;                    /* always with sched */
	char programs[MAX_CATEGORIES_TEXT]; /* as in channel/patterns.h */
	/* Whose user stacks: as for selector_add_list(), or empty for nobody's. */
	char stacks[MAX_CATEGORIES_TEXT];
};

/* Adds a list of them. -EINVAL if it is empty or not text, and -E2BIG if it is too long. */
int categories_add(struct categories *categories, const char *list);
/* categories_add() for the flag or key of that name. A failure is described and changes nothing. */
int categories_value(const char *name, const char *list, struct categories *categories,
		     struct problem *problem);
/* categories_add() for --categories, with the failure logged. */
int categories_option(const char *list, struct categories *categories);
/* A list of names, which the caller puts. */
json_object *categories_to_json(const struct categories *categories);

/* Whether a program's category would pass for one of ours. */
bool category_is_reserved(const char *name);

/* The list of a header's metadata.events, which the caller puts, and the way back. */
json_object *categories_to_event_names(unsigned categories);
unsigned categories_from_event_names(const json_object *names);
