/* SPDX-License-Identifier: MIT */
#pragma once

/* JSON on standard output, with no character in it that a terminal would act on. */

#include "base/json.h"

void print_json(json_object *value);
void print_json_line(json_object *value);

/*
 * An object with lists that are too long to hold: its other members, of which there must be one,
 * then each list, then its end. An entry is taken over.
 */
void print_json_start(json_object *members);
void print_json_list_start(const char *key);
void print_json_list_entry(size_t index, json_object *entry);
void print_json_list_end(void);
/* Those three for an array, which it takes over. For NULL, it logs a lack of memory. */
int print_json_list(const char *key, json_object *array);
void print_json_end(void);
