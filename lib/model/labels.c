/* SPDX-License-Identifier: MIT */

#include "model/labels.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>

#include "base/text.h"
#include "base/units.h"

static bool is_text_list(const json_object *list)
{
	if (!json_object_is_type(list, json_type_array))
		return false;
	for (size_t i = 0; i < json_length(list); i++)
		if (!json_object_is_type(json_object_array_get_idx(list, i), json_type_string))
			return false;
	return true;
}

static bool is_property_map(json_object *map)
{
	if (!json_object_is_type(map, json_type_object))
		return false;
	json_object_object_foreach(map, key, value)
		if (!*key || !(json_object_is_type(value, json_type_string) ||
			       json_object_is_type(value, json_type_int)))
			return false;
	return true;
}

static bool label_is_valid(const char *key, json_object *value)
{
	if (strcmp(key, "owners") == 0 || strcmp(key, "tags") == 0)
		return !value || is_text_list(value);
	if (strcmp(key, "properties") == 0)
		return !value || is_property_map(value);
	if (strcmp(key, "name") == 0 || strcmp(key, "creator") == 0 ||
	    strcmp(key, "description") == 0)
		return !value || json_object_is_type(value, json_type_string);
	return false;
}

const char *labels_find_bad(json_object *labels)
{
	json_object_object_foreach(labels, key, value)
		if (!label_is_valid(key, value))
			return key;
	return NULL;
}

static json_object *member(json_object *labels, const char *key, json_type type)
{
	if (!json_get(labels, key, type))
		json_set(labels, key,
			 type == json_type_array ? json_object_new_array()
						 : json_object_new_object());
	return json_get(labels, key, type);
}

void labels_add_to_list(json_object *labels, const char *key, const char *text)
{
	CLEANUP(json_object_put) json_object *entry = json_text(text);
	json_object *list = member(labels, key, json_type_array);

	for (size_t i = 0; i < json_length(list); i++)
		if (json_object_equal(json_object_array_get_idx(list, i), entry))
			return;
	json_append(list, TAKE(entry));
}

/* A value is an integer only if nothing is lost by that, so 007 stays text. */
static json_object *property_value(const char *text)
{
	char spelled[24];
	int64_t integer;

	if (parse_integer(text, &integer) < 0)
		return json_text(text);
	snprintf(spelled, sizeof(spelled), "%" PRId64, integer);
	return strcmp(spelled, text) == 0 ? json_object_new_int64(integer) : json_text(text);
}

int labels_add_property(json_object *labels, const char *text)
{
	const char *equals = strchr(text, '=');
	CLEANUP(free) char *key = NULL;

	if (!equals || equals == text)
		return -EINVAL;
	key = utf8_dup(text, equals - text);
	if (!key)
		return -ENOMEM;
	json_set(member(labels, "properties", json_type_object), key, property_value(equals + 1));
	return 0;
}

static void merge_properties(json_object *target, json_object *properties)
{
	json_object_object_foreach(properties, key, value)
		json_set(target, key, json_copy(value));
}

void labels_merge(json_object *target, json_object *labels)
{
	if (!labels)
		return;
	json_object_object_foreach(labels, key, value) {
		if (json_object_is_type(value, json_type_object))
			merge_properties(member(target, key, json_type_object), value);
		else if (json_object_is_type(value, json_type_string))
			json_set(target, key, json_copy(value));
		else
			for (size_t i = 0; i < json_length(value); i++)
				labels_add_to_list(target, key, json_text_at(value, i));
	}
}
