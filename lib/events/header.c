/* SPDX-License-Identifier: MIT */

#include "events/header.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <sys/utsname.h>
#include <systemd/sd-id128.h>

#include "base/timestamp.h"

static const char *const recorded_events[] = {
	"sched_switch",
	"sched_wakeup",
	"sched_wakeup_new",
	"sched_migrate_task",
};

bool category_is_known(const char *name)
{
	return strcmp(name, "sched") == 0 || strcmp(name, "all") == 0;
}

int categories_parse(const char *text, json_object **ret)
{
	CLEANUP(json_object_put) json_object *list = json_object_new_array();
	CLEANUP(free) char *copy = strdup(text);
	char *rest = copy, *name;

	if (!list || !copy)
		return -ENOMEM;
	while ((name = strsep(&rest, ", "))) {
		if (!*name)
			continue;
		if (!category_is_known(name))
			return -EINVAL;
		json_append(list, json_text(name));
	}
	if (json_length(list) == 0)
		return -EINVAL;
	*ret = TAKE(list);
	return 0;
}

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

const char *header_find_bad_label(json_object *labels)
{
	json_object_object_foreach(labels, key, value)
		if (!label_is_valid(key, value))
			return key;
	return NULL;
}

/* A deep copy, since json-c values cannot be shared between threads. */
static void set_label(json_object *metadata, json_object *labels, const char *key,
		      json_object *fallback)
{
	json_object *given = json_object_object_get(labels, key), *copy = NULL;

	if (given && json_object_deep_copy(given, &copy, NULL) == 0) {
		json_object_put(fallback);
		json_set(metadata, key, copy);
	} else {
		json_set(metadata, key, fallback);
	}
}

static json_object *unique_name(const char *host, uint64_t time)
{
	sd_id128_t random = {};
	char name[160];

	sd_id128_randomize(&random);
	snprintf(name, sizeof(name), "%s-%s-%08" PRIx32, host, format_compact_time(time).text,
		 (uint32_t)random.qwords[0]);
	return json_text(name);
}

static json_object *metadata_new(json_object *labels, const char *host, uint64_t time)
{
	json_object *metadata = json_object_new_object(), *events = json_object_new_array();

	set_label(metadata, labels, "name", unique_name(host, time));
	set_label(metadata, labels, "creator", json_text(PACKAGE_NAME));
	set_label(metadata, labels, "owners", json_object_new_array());
	set_label(metadata, labels, "tags", json_object_new_array());
	set_label(metadata, labels, "description", json_text(""));
	json_set_text(metadata, "creation_time", format_rfc3339(time).text);
	set_label(metadata, labels, "properties", json_object_new_object());
	for (size_t i = 0; i < ELEMENTS(recorded_events); i++)
		json_append(events, json_text(recorded_events[i]));
	json_set(metadata, "events", events);
	json_set_text(metadata, "recorder", PACKAGE_STRING);
	json_set_text(metadata, "target_machine", host);
	return metadata;
}

json_object *header_new(json_object *labels, uint64_t creation_time)
{
	json_object *header = json_object_new_object();
	struct utsname system;
	sd_id128_t boot_id;

	uname(&system);
	json_set_number(header, "format_version", FORMAT_VERSION);
	json_set_text(header, "host", system.nodename);
	json_set_text(header, "boot_id",
		      sd_id128_get_boot(&boot_id) < 0 ? NULL : SD_ID128_TO_STRING(boot_id));
	json_set_text(header, "kernel", system.release);
	json_set(header, "metadata", metadata_new(labels, system.nodename, creation_time));
	return header;
}
