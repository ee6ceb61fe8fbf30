/* SPDX-License-Identifier: MIT */

#include "client/commands/list/incidents.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <string.h>

#include "base/log.h"
#include "base/timestamp.h"
#include "client/input/messages.h"
#include "client/input/trace-input.h"
#include "client/output/json-output.h"
#include "client/output/table.h"

static int take_header(void *userdata, const struct event *events, size_t count)
{
	*(json_object **)userdata = json_object_get(events[0].header);
	return SINK_SATISFIED;
}

/* What the trigger noted in the file's properties, with its path and size. */
static json_object *describe(const char *directory, const struct stored_file *file)
{
	CLEANUP(json_object_put) json_object *header = NULL;
	json_object *incident = json_object_new_object(), *properties;
	char path[PATH_MAX + 2 * sizeof(file->name)];
	CLEANUP(close) int fd = -1;
	struct trace_outcome outcome = {};

	snprintf(path, sizeof(path), "%s/%s", directory, file->name.text);
	json_set_text(incident, "path", path);
	json_set_number(incident, "size", file->size);
	fd = open(path, O_RDONLY | O_CLOEXEC);
	if (fd >= 0)
		trace_read(read_from_fd, &fd, take_header, &header, &outcome);
	else
		outcome.error = -errno;
	log_stored_file_trouble(directory, file, &outcome);
	properties = json_get(json_get(header, "metadata", json_type_object), "properties",
			      json_type_object);
	if (properties) {
		json_object_object_foreach(properties, key, value)
			if (strncmp(key, INCIDENT_PREFIX, strlen(INCIDENT_PREFIX)) == 0)
				json_set(incident, key + strlen(INCIDENT_PREFIX),
					 json_object_get(value));
	}
	return incident;
}

static int print_table(const char *directory, const json_object *incidents)
{
	static const char *const keys[] = {"trigger", "victim", "cause", "culprit", "path"};
	struct table table = table_new("TIME|>LENGTH|TRIGGER|VICTIM|CAUSE|CULPRIT|FILE");

	for (size_t i = 0; i < json_length(incidents); i++) {
		const json_object *incident = json_object_array_get_idx(incidents, i);
		uint64_t time;

		table_add(&table, "%s",
			  parse_timestamp(json_get_text(incident, "time") ?: "", 0, &time) < 0
				  ? "-"
				  : format_local_time(time).text);
		table_add_duration(&table, json_get_number(incident, "wait_ns")
						   ?: json_get_number(incident, "stalled_ns"));
		for (size_t column = 0; column < ELEMENTS(keys); column++)
			table_add(&table, "%s", json_get_text(incident, keys[column]) ?: "-");
	}
	if (json_length(incidents) == 0)
		log_info("There are no incidents in %s.", directory);
	return table_finish(&table, stdout);
}

int list_incidents(const char *directory, bool json)
{
	CLEANUP(json_object_put) json_object *result = json_object_new_object();
	CLEANUP(free) struct stored_file *files = NULL;
	char path[PATH_MAX + sizeof(INCIDENT_DIRECTORY)];
	json_object *incidents;
	size_t count = 0;

	snprintf(path, sizeof(path), "%s/" INCIDENT_DIRECTORY, directory);
	if ((access(path, F_OK) == 0 || errno != ENOENT) &&
	    list_stored_files(path, &files, &count) < 0)
		return -EIO;
	incidents = json_object_new_array();
	for (size_t i = 0; i < count; i++)
		if (files[i].finished)
			json_append(incidents, describe(path, &files[i]));
	json_set_text(result, "directory", path);
	json_set(result, "incidents", incidents);
	if (!json)
		return print_table(path, json_get(result, "incidents", json_type_array));
	print_json(result);
	return 0;
}
