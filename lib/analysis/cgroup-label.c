/* SPDX-License-Identifier: MIT */

#include "analysis/cgroup-label.h"

#include <limits.h>
#include <stdarg.h>
#include <string.h>

#include "model/cgroup-path.h"

#define SHORT_UID_LENGTH 8
#define PODMAN_PAYLOAD "/libpod-payload-"
#define DIGITS "0123456789"
#define HASH_CHARACTERS "456789bcdf"
#define RANDOM_CHARACTERS "bcdfghjklmnpqrstvwxz2456789"
#define RANDOM_LENGTH 5
#define MAX_GENERATED_LENGTH 63

enum depth {
	TO_THE_UNIT,
	TO_THE_CGROUP,
};

static PRINTF_LIKE(2, 3) void append(struct label *label, const char *format, ...)
{
	size_t length = strlen(label->text);
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(label->text + length, sizeof(label->text) - length, format, arguments);
	va_end(arguments);
}

static int name_length(const char *name)
{
	return (int)strcspn(name, "/");
}

static void append_container(struct label *label, const char *path, struct container container,
			     enum depth depth)
{
	const char *payload = strstr(path, PODMAN_PAYLOAD), *unit = NULL;
	char above[PATH_MAX];

	/* Podman can leave a container within the service that runs it. */
	if (payload && payload + strlen(PODMAN_PAYLOAD) == container.id) {
		snprintf(above, sizeof(above), "%.*s", (int)(payload - path), path);
		unit = cgroup_unit(above);
	}
	if (unit) {
		append(label, "%.*s", name_length(unit), unit);
		if (depth == TO_THE_UNIT)
			return;
		append(label, "/");
	}
	append(label, "%s:%.*s", container.runtime, SHORT_ID_LENGTH, container.id);
	/* Podman keeps every container's processes one level down. */
	if (depth == TO_THE_CGROUP && strcmp(container.below, "/container") != 0)
		append(label, "%s", container.below);
}

static struct label path_label(const char *path, enum depth depth)
{
	struct container container = cgroup_container(path);
	struct label label = {};
	const char *unit;

	for (struct machine machine; (machine = cgroup_machine(path)).runtime &&
				     (!container.id || machine.below <= container.id);
	     path = machine.below)
		append(&label, "%s%s:%s", *label.text ? "/" : "", machine.runtime, machine.name);
	unit = cgroup_unit(path);
	if (*label.text && (container.id || unit))
		append(&label, "/");

	if (container.id)
		append_container(&label, path, container, depth);
	else if (depth == TO_THE_CGROUP)
		append(&label, "%s", unit ?: path);
	else if (unit)
		append(&label, "%.*s", name_length(unit), unit);
	return label;
}

struct label pod_label(const struct cgroup_info *cgroup)
{
	struct pod_uid uid = cgroup_pod_uid(cgroup ? cgroup->path : "");
	struct label label = {};

	if (cgroup && cgroup->pod)
		append(&label, "%s", cgroup->pod);
	else if (*uid.text)
		append(&label, "pod-%.*s", SHORT_UID_LENGTH, uid.text);
	return label;
}

static struct label label_to(const struct cgroup_info *cgroup, enum depth depth, bool with_id)
{
	struct label label = pod_label(cgroup);
	const char *id;

	if (!cgroup || !*label.text)
		return path_label(cgroup ? cgroup->path : "", depth);
	if (cgroup->container && !with_id)
		append(&label, ":%s", cgroup->container);
	else if ((id = cgroup_container_in_pod(cgroup->path).id))
		append(&label, ":%.*s", SHORT_ID_LENGTH, id);
	return label;
}

struct label cgroup_label(const struct cgroup_info *cgroup)
{
	return label_to(cgroup, TO_THE_CGROUP, false);
}

struct label cgroup_label_with_id(const struct cgroup_info *cgroup)
{
	return label_to(cgroup, TO_THE_CGROUP, true);
}

struct label unit_label(const struct cgroup_info *cgroup)
{
	return label_to(cgroup, TO_THE_UNIT, false);
}

/* Takes off a last hyphen, if so many of those characters follow it. Returns whether it did. */
static bool cut_suffix(char *name, const char *characters, size_t least, size_t most)
{
	char *hyphen = strrchr(name, '-');
	size_t length = hyphen ? strspn(hyphen + 1, characters) : 0;

	if (!hyphen || hyphen[1 + length] || length < least || length > most)
		return false;
	*hyphen = '\0';
	return true;
}

/*
 * A generated name ends in five characters without vowels. Before those, a Deployment puts a hash
 * and a CronJob a time. A StatefulSet's end in a number.
 */
struct label workload_label(const struct cgroup_info *cgroup)
{
	struct label label = pod_label(cgroup);
	char *name = basename(label.text), *end = strchr(name, '\0');

	if (!cgroup || !cgroup->pod)
		return label;
	if (cut_suffix(name, RANDOM_CHARACTERS, RANDOM_LENGTH, RANDOM_LENGTH)) {
		if (!cut_suffix(name, HASH_CHARACTERS, 6, 10))
			cut_suffix(name, DIGITS, 8, 10);
	} else if (end - name == MAX_GENERATED_LENGTH &&
		   strspn(end - RANDOM_LENGTH, RANDOM_CHARACTERS) == RANDOM_LENGTH) {
		/* What came before those was cut short, to fit. */
		end[-RANDOM_LENGTH] = '\0';
		cut_suffix(name, HASH_CHARACTERS, 1, 10);
	} else {
		cut_suffix(name, DIGITS, 1, 5);
	}
	return label;
}

struct label namespace_label(const struct cgroup_info *cgroup)
{
	struct label label = {};

	if (cgroup && cgroup->pod)
		append(&label, "%.*s", name_length(cgroup->pod), cgroup->pod);
	return label;
}
