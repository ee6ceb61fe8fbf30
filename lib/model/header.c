/* SPDX-License-Identifier: MIT */

#include "model/header.h"

#include <inttypes.h>
#include <string.h>
#include <sys/utsname.h>
#include <systemd/sd-id128.h>

#include "base/timestamp.h"
#include "model/labels.h"

/* A container has a host name of its own, but records the whole machine. */
#define HOST_VARIABLE "TRACERD_HOSTNAME"

static json_object *unique_name(const char *host, uint64_t time)
{
	sd_id128_t random = {};
	char name[320];

	sd_id128_randomize(&random);
	snprintf(name, sizeof(name), "%s-%s-%08" PRIx32, host, format_compact_time(time).text,
		 (uint32_t)random.qwords[0]);
	return json_text(name);
}

static json_object *metadata_new(const char *host, unsigned categories)
{
	json_object *metadata = json_object_new_object();

	json_set_text(metadata, "name", NULL);
	json_set_text(metadata, "creator", PACKAGE_NAME);
	json_set(metadata, "owners", json_object_new_array());
	json_set(metadata, "tags", json_object_new_array());
	json_set_text(metadata, "description", "");
	json_set_text(metadata, "creation_time", NULL);
	json_set(metadata, "properties", json_object_new_object());
	json_set(metadata, "events", categories_to_event_names(categories));
	json_set_text(metadata, "recorder", PACKAGE_STRING);
	json_set_text(metadata, "target_machine", host);
	return metadata;
}

static void label(json_object *header, json_object *labels, uint64_t creation_time)
{
	json_object *metadata = json_get(header, "metadata", json_type_object);

	json_set(metadata, "name", unique_name(json_get_text(header, "host") ?: "", creation_time));
	json_set_text(metadata, "creation_time", format_rfc3339(creation_time).text);
	labels_merge(metadata, labels);
}

json_object *header_new(json_object *labels, unsigned categories, uint64_t creation_time)
{
	json_object *header = json_object_new_object();
	struct boot_id boot = current_boot_id();
	const char *host = getenv(HOST_VARIABLE);
	struct utsname system;

	uname(&system);
	host = host && *host ? host : system.nodename;
	json_set_number(header, "format_version", FORMAT_VERSION);
	json_set_text(header, "host", host);
	json_set_text(header, "boot_id", *boot.text ? boot.text : NULL);
	json_set_text(header, "kernel", system.release);
	json_set(header, "metadata", metadata_new(host, categories));
	label(header, labels, creation_time);
	return header;
}

json_object *header_for_excerpt(json_object *original, json_object *labels, uint64_t creation_time)
{
	json_object *header = json_copy(original);

	label(header, labels, creation_time);
	return header;
}

json_object *header_for_import(const char *format, unsigned categories)
{
	json_object *header = json_object_new_object(), *metadata = metadata_new(NULL, categories);

	json_set_text(metadata, "creator", NULL);
	json_set_text(metadata, "recorder", NULL);
	json_set_text(metadata, "imported_from", format);
	json_set_number(header, "format_version", FORMAT_VERSION);
	json_set(header, "metadata", metadata);
	return header;
}

void header_set_import_limits(json_object *header, const struct import_limits *limits)
{
	json_object *object = json_object_new_object(), *cpus = json_object_new_array();

	for (int cpu = 0; cpu < MAX_CPUS; cpu++)
		if (!cpu_mask_has(&limits->unrecorded_cpus, cpu))
			json_append(cpus, json_object_new_int(cpu));
	json_set_bool(object, "partial", limits->is_partial);
	json_set_bool(object, "lacks_flags", limits->lacks_flags);
	json_set(object, "cpus", cpus);
	json_set(header, "import", object);
}

void header_import_limits(const json_object *header, struct import_limits *ret)
{
	const json_object *object = json_get(header, "import", json_type_object);
	const json_object *cpus = json_get(object, "cpus", json_type_array);

	*ret = (struct import_limits){json_get_bool(object, "partial"),
				      json_get_bool(object, "lacks_flags")};
	if (cpus)
		memset(&ret->unrecorded_cpus, 0xff, sizeof(ret->unrecorded_cpus));
	for (size_t i = 0; i < json_length(cpus); i++)
		cpu_mask_remove(&ret->unrecorded_cpus,
				(unsigned)json_object_get_int(json_object_array_get_idx(cpus, i)) %
					MAX_CPUS);
}

unsigned header_categories(const json_object *header)
{
	return categories_from_event_names(json_get(json_get(header, "metadata", json_type_object),
						    "events", json_type_array));
}

struct boot_id header_boot_id(const json_object *header)
{
	struct boot_id boot;

	snprintf(boot.text, sizeof(boot.text), "%s", json_get_text(header, "boot_id") ?: "");
	return boot;
}

bool headers_share_host(const json_object *a, const json_object *b)
{
	struct boot_id first = header_boot_id(a), second = header_boot_id(b);

	return boot_id_equal(&first, &second) ||
	       strcmp(json_get_text(a, "host") ?: "", json_get_text(b, "host") ?: "") == 0;
}

struct boot_id current_boot_id(void)
{
	struct boot_id boot = {};
	sd_id128_t id;

	if (sd_id128_get_boot(&id) >= 0)
		sd_id128_to_string(id, boot.text);
	return boot;
}

bool boot_id_equal(const struct boot_id *a, const struct boot_id *b)
{
	return strcmp(a->text, b->text) == 0;
}
