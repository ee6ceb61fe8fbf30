/* SPDX-License-Identifier: MIT */
#pragma once

/* What a capture records, as a set of bits. */

#include "base/json.h"

enum category {
	CATEGORY_SCHED = 1 << 0,
	CATEGORY_IRQ = 1 << 1,
	/* Comes with sched wherever it can: a trace that has it misses no throttling. */
	CATEGORY_THROTTLING = 1 << 2,
};

#define KNOWN_CATEGORIES "sched, irq, all"

/* Each includes sched. 0 for a name that is not known. */
unsigned category_for_name(const char *name);
/* Splits a list at commas and spaces. -EINVAL if it is empty or has an unknown one. */
int categories_parse(const char *text, unsigned *ret);
/* A list of names, which the caller puts. */
json_object *categories_to_json(unsigned categories);

/* The list of a header's metadata.events, which the caller puts, and the way back. */
json_object *categories_to_event_names(unsigned categories);
unsigned categories_from_event_names(const json_object *names);
