/* SPDX-License-Identifier: MIT */
#pragma once

/* What a file says about itself and its origin: a JSON object, laid out in docs/file-format.md. */

#include "base/json.h"

#define FORMAT_VERSION 1

/*
 * Describes a capture on this machine that starts at that wall time. labels may be NULL, or hold
 * name, creator, owners, tags, description and properties; the header copies them. The caller puts
 * the result, which is NULL if out of memory.
 */
json_object *header_new(json_object *labels, uint64_t creation_time);

/* Returns the name of the first label that is unknown or has the wrong type, or NULL. */
const char *header_find_bad_label(json_object *labels);

/* The event categories that can be recorded. */
#define KNOWN_CATEGORIES "sched"
bool category_is_known(const char *name);
/* Splits a list at commas and spaces. -EINVAL if it is empty or has an unknown one. */
int categories_parse(const char *text, json_object **ret);
