/* SPDX-License-Identifier: MIT */

#include "daemon/incidents/counts.h"

#include <errno.h>
#include <limits.h>
#include <string.h>

#include "base/clock.h"
#include "base/io.h"
#include "base/json.h"
#include "base/replacement.h"
#include "base/units.h"

#define COUNTS_PATH "%s/.trigger-counts.json"
#define MAX_COUNTS_SIZE MIB
#define COUNTS_MODE 0640

/* By trigger, with days that end in wall time, which outlasts a reboot. Empty if it is damaged. */
static json_object *read_counts(const char *path)
{
	CLEANUP(free) char *text = NULL;
	ssize_t size = read_whole_file(path, MAX_COUNTS_SIZE, &text);
	json_object *counts;

	return size >= 0 && json_parse_object(text, size, &counts) >= 0 ? counts
									: json_object_new_object();
}

struct daily_count daily_count_load(const char *directory, const char *trigger)
{
	char path[PATH_MAX + sizeof(COUNTS_PATH)];
	CLEANUP(json_object_put) json_object *counts = NULL;
	const json_object *count;
	uint64_t now = wall_time(), end;

	snprintf(path, sizeof(path), COUNTS_PATH, directory);
	counts = read_counts(path);
	count = json_get(counts, trigger, json_type_object);
	end = json_get_number(count, "day_end_ns");
	if (end <= now)
		return (struct daily_count){};
	return (struct daily_count){json_get_number(count, "fired"),
				    boot_time() + MIN(end - now, NS_PER_DAY)};
}

int daily_count_save(const char *directory, const char *trigger, struct daily_count count)
{
	char path[PATH_MAX + sizeof(COUNTS_PATH)];
	CLEANUP(json_object_put) json_object *old = NULL, *counts = json_object_new_object();
	json_object *entry;
	const char *text;

	snprintf(path, sizeof(path), COUNTS_PATH, directory);
	old = read_counts(path);
	if (!old || !counts)
		return -ENOMEM;
	json_object_object_foreach(old, name, value)
		if (json_get_number(value, "day_end_ns") > wall_time())
			json_set(counts, name, json_object_get(value));
	/* Incidents are not saved in the order in which they fired. */
	if (json_get_number(json_get(counts, trigger, json_type_object), "fired") > count.fired)
		return 0;
	entry = json_object_new_object();
	json_set_number(entry, "fired", count.fired);
	json_set_number(entry, "day_end_ns", wall_time() + count.day_end - boot_time());
	json_set(counts, trigger, entry);
	text = json_format(counts);
	return text ? replace_file(path, text, strlen(text), COUNTS_MODE, true) : -ENOMEM;
}
