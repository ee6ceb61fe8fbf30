/* SPDX-License-Identifier: MIT */

#include "base/json.h"

#include <errno.h>
#include <limits.h>
#include <string.h>

#include "base/text.h"

DEFINE_CLEANUP(json_tokener *, json_tokener_free)

void json_set(json_object *object, const char *key, json_object *value)
{
	if (!object || json_object_object_add(object, key, value) < 0)
		json_object_put(value);
}

void json_append(json_object *array, json_object *value)
{
	if (!array || json_object_array_add(array, value) < 0)
		json_object_put(value);
}

json_object *json_text(const char *text)
{
	CLEANUP(free) char *repaired = text ? utf8_dup(text, strlen(text)) : NULL;

	return repaired ? json_object_new_string(repaired) : NULL;
}

void json_set_text(json_object *object, const char *key, const char *text)
{
	json_set(object, key, json_text(text));
}

void json_set_number(json_object *object, const char *key, uint64_t number)
{
	json_set(object, key, json_object_new_uint64(number));
}

void json_set_integer(json_object *object, const char *key, int64_t integer)
{
	json_set(object, key, json_object_new_int64(integer));
}

void json_set_decimal(json_object *object, const char *key, double value, int places)
{
	char text[64];

	snprintf(text, sizeof(text), "%.*f", places, value);
	json_set(object, key, json_object_new_double_s(value, text));
}

void json_set_bool(json_object *object, const char *key, bool value)
{
	json_set(object, key, json_object_new_boolean(value));
}

json_object *json_get(const json_object *object, const char *key, json_type type)
{
	json_object *member = json_object_object_get(object, key);

	return json_object_is_type(member, type) ? member : NULL;
}

const char *json_get_text(const json_object *object, const char *key)
{
	return json_object_get_string(json_get(object, key, json_type_string));
}

uint64_t json_get_number(const json_object *object, const char *key)
{
	return json_object_get_uint64(json_get(object, key, json_type_int));
}

bool json_get_bool(const json_object *object, const char *key)
{
	return json_object_get_boolean(json_get(object, key, json_type_boolean));
}

size_t json_length(const json_object *array)
{
	return array ? json_object_array_length(array) : 0;
}

int json_parse_object(const char *text, size_t size, json_object **ret)
{
	CLEANUP(json_tokener_free) json_tokener *tokener = json_tokener_new();
	CLEANUP(json_object_put) json_object *value = NULL;

	if (!tokener)
		return -ENOMEM;
	if (size > INT_MAX)
		return -EBADMSG;
	json_tokener_set_flags(tokener, JSON_TOKENER_STRICT | JSON_TOKENER_VALIDATE_UTF8);
	value = json_tokener_parse_ex(tokener, text, (int)size);
	if (!json_object_is_type(value, json_type_object) ||
	    json_tokener_get_parse_end(tokener) != size)
		return -EBADMSG;
	*ret = TAKE(value);
	return 0;
}

const char *json_format_pretty(json_object *value)
{
	return json_object_to_json_string_ext(value, JSON_C_TO_STRING_PRETTY |
							     JSON_C_TO_STRING_SPACED |
							     JSON_C_TO_STRING_NOSLASHESCAPE)
		       ?: "";
}

const char *json_format(json_object *value)
{
	return json_object_to_json_string_ext(value, JSON_C_TO_STRING_NOSLASHESCAPE);
}

const char *json_text_at(const json_object *array, size_t index)
{
	return json_object_get_string(json_object_array_get_idx(array, index)) ?: "";
}

json_object *json_copy(json_object *value)
{
	json_object *copy = NULL;

	return value && json_object_deep_copy(value, &copy, NULL) == 0 ? copy : NULL;
}
