/* SPDX-License-Identifier: MIT */
#pragma once

/* Shorter ways to build and read json-c values. */

#include <json.h>
#include <stdbool.h>
#include <stdint.h>

#include "base/macros.h"

DEFINE_CLEANUP(json_object *, json_object_put)

/*
 * These take over the value. They accept a NULL container, which is what json-c's constructors
 * return without memory, so that a value is built first and checked once.
 */
void json_set(json_object *object, const char *key, json_object *value);
void json_append(json_object *array, json_object *value);

/* Repairs the text if it is not UTF-8. NULL gives null. */
json_object *json_text(const char *text);
void json_set_text(json_object *object, const char *key, const char *text);
void json_set_number(json_object *object, const char *key, uint64_t number);
void json_set_integer(json_object *object, const char *key, int64_t integer);
/* Spelled with this many decimal places. */
void json_set_decimal(json_object *object, const char *key, double value, int places);
void json_set_bool(json_object *object, const char *key, bool value);

/* The member, still the object's, if it has this type. NULL otherwise, and for a NULL object. */
json_object *json_get(const json_object *object, const char *key, json_type type);
const char *json_get_text(const json_object *object, const char *key);
/* 0 or false if missing. */
uint64_t json_get_number(const json_object *object, const char *key);
bool json_get_bool(const json_object *object, const char *key);
/* 0 for NULL. */
size_t json_length(const json_object *array);
/* An element as text, which is empty for null. */
const char *json_text_at(const json_object *array, size_t index);

/* A deep copy, which another thread may use. NULL for NULL, or if out of memory. */
json_object *json_copy(json_object *value);

/* Parses exactly one object of strict UTF-8 JSON, or fails with -EBADMSG. The caller puts *ret. */
int json_parse_object(const char *text, size_t size, json_object **ret);
/* On one line. The text belongs to the value. */
const char *json_format(json_object *value);
/* Indented, on many lines. The text belongs to the value. */
const char *json_format_pretty(json_object *value);
