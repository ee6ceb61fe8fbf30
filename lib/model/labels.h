/* SPDX-License-Identifier: MIT */
#pragma once

/*
 * What people say about a capture: a JSON object with any of name, creator, description, owners,
 * tags and properties.
 */

#include "base/json.h"

/* The name that the process of a recorded command has until it executes, which marks it. */
#define COMMAND_PROPERTY "tracerd.command"

/* Returns the name of the first label that is unknown or has the wrong type, or NULL. */
const char *labels_find_bad(json_object *labels);

/* For "owners" or "tags". Does nothing if the list has that text. */
void labels_add_to_list(json_object *labels, const char *key, const char *text);
/* -EINVAL unless the text is KEY=VALUE. */
int labels_add_property(json_object *labels, const char *text);
/* Copies the labels, which may be NULL. Lists and properties add up, and the others replace. */
void labels_merge(json_object *target, json_object *labels);
