/* SPDX-License-Identifier: MIT */

#include "client/labels.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>

#include "base/log.h"
#include "base/text.h"
#include "base/units.h"

static json_object *member(json_object *labels, const char *key, json_object *(*create)(void))
{
	if (!json_object_object_get(labels, key))
		json_set(labels, key, create());
	return json_object_object_get(labels, key);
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

static int take_property(json_object *labels, const char *text)
{
	const char *equals = strchr(text, '=');
	CLEANUP(free) char *key = NULL;

	if (!equals || equals == text)
		return log_error(EINVAL, "--property: '%s' is not KEY=VALUE.", text);
	key = utf8_dup(text, equals - text);
	if (!key)
		return log_no_memory();
	json_set(member(labels, "properties", json_object_new_object), key,
		 property_value(equals + 1));
	return 0;
}

int labels_take_option(json_object *labels, int code, const char *text)
{
	switch (code) {
	case OPTION_NAME:
		if (!*text)
			return log_error(EINVAL, "--name must not be empty.");
		json_set_text(labels, "name", text);
		return 0;
	case OPTION_DESCRIPTION:
		json_set_text(labels, "description", text);
		return 0;
	case OPTION_PROPERTY:
		return take_property(labels, text);
	default:
		json_append(member(labels, code == OPTION_TAG ? "tags" : "owners",
				   json_object_new_array),
			    json_text(text));
		return 0;
	}
}
