/* SPDX-License-Identifier: MIT */

#include "analysis/selector.h"

#include <errno.h>
#include <fnmatch.h>
#include <limits.h>
#include <string.h>

#include "analysis/label.h"
#include "base/units.h"
#include "model/cgroup-path.h"
#include "model/event.h"

#define CGROUP_MOUNT "/sys/fs/cgroup"
#define MAX_COMM_LENGTH 15
/* A shorter text could be a name, and match an id by chance. */
#define MIN_ID_LENGTH 8

int selector_add(struct selector *selector, enum criterion_kind kind, const char *text)
{
	bool is_id = criterion_is_id(kind);
	struct criterion *criterion;
	int64_t id = 0;
	char *end;

	if (!*text || (is_id && (parse_integer(text, &id) < 0 || id < 1 || id > MAX_TID)))
		return -EINVAL;
	criterion = malloc(sizeof(*criterion) + strlen(text) + 1);
	if (!criterion)
		return -ENOMEM;
	*criterion = (struct criterion){selector->criteria, kind, id};
	selector->criteria = criterion;

	/* As it is typed, or copied from ls or from /proc/PID/cgroup. */
	if (kind == BY_CGROUP && cgroup_is_within(text, CGROUP_MOUNT))
		text += strlen(CGROUP_MOUNT);
	else if (kind == BY_CGROUP && strncmp(text, "0::", 3) == 0)
		text += 3;
	end = stpcpy(criterion->text, *text ? text : "/");
	while (kind == BY_CGROUP && end > criterion->text + 1 && end[-1] == '/')
		*--end = '\0';
	return 0;
}

const char *const criterion_keys[N_CRITERION_KINDS] = {
	[BY_COMM] = "Comm",          [BY_PROCESS] = "Process", [BY_CGROUP] = "Cgroup",
	[BY_UNIT] = "Unit",          [BY_POD] = "Pod",         [BY_CONTAINER] = "Container",
	[BY_NAMESPACE] = "Namespace"};

static int add_assignment(struct selector *selector, char *text)
{
	const char *key = strsep(&text, "=");

	for (enum criterion_kind kind = 0; text && kind < N_CRITERION_KINDS; kind++)
		if (criterion_keys[kind] && strcasecmp(key, criterion_keys[kind]) == 0)
			return selector_add(selector, kind, text);
	return -EINVAL;
}

int selector_add_list(struct selector *selector, const char *list)
{
	CLEANUP(free) char *copy = strdup(list);
	char *rest = copy, *word;
	int r = -EINVAL;

	if (strcasecmp(list, ALL_THREADS) == 0)
		return 0;
	if (!copy)
		return -ENOMEM;
	while ((word = strsep(&rest, ", \t")))
		if (*word && (r = add_assignment(selector, word)) < 0)
			break;
	return r;
}

int selector_copy(struct selector *to, const struct selector *from)
{
	int r = 0;

	for (const struct criterion *at = from->criteria; at && r >= 0; at = at->next)
		r = selector_add(to, at->kind, at->text);
	return r;
}

void selector_remove(struct selector *selector, enum criterion_kind kind)
{
	for (struct criterion **link = &selector->criteria, *criterion; (criterion = *link);)
		if (criterion->kind == kind) {
			*link = criterion->next;
			free(criterion);
		} else {
			link = &criterion->next;
		}
}

void selector_done(struct selector *selector)
{
	for (enum criterion_kind kind = 0; kind < N_CRITERION_KINDS; kind++)
		selector_remove(selector, kind);
}

/* Names hold brackets and backslashes often enough, so the text itself matches too. */
static bool glob_matches(const char *glob, const char *text)
{
	return strcmp(glob, text) == 0 || fnmatch(glob, text, FNM_NOESCAPE) == 0;
}

static bool name_matches(const char *glob, const char *name)
{
	return glob_matches(glob, name) ||
	       (strlen(name) == MAX_COMM_LENGTH && strncmp(glob, name, MAX_COMM_LENGTH) == 0);
}

static bool unit_matches(const char *glob, const char *path)
{
	char name[NAME_MAX + 1];

	for (const char *end; *path == '/'; path = end) {
		char *suffix;

		end = strchrnul(++path, '/');
		snprintf(name, sizeof(name), "%.*s", (int)(end - path), path);
		suffix = strrchr(name, '.');
		if (suffix && glob_matches(glob, name))
			return true;
		if (suffix && strcmp(suffix, ".service") == 0) {
			*suffix = '\0';
			if (glob_matches(glob, name))
				return true;
		}
	}
	return false;
}

static bool pod_matches(const char *glob, const struct cgroup_info *cgroup)
{
	struct pod_uid uid = cgroup_pod_uid(cgroup->path);

	if (cgroup->pod &&
	    (glob_matches(glob, cgroup->pod) || glob_matches(glob, basename(cgroup->pod))))
		return true;
	/* A name such as "*1" should not match a uid by chance. */
	return *uid.text &&
	       (strcmp(glob, uid.text) == 0 || strcmp(glob, pod_label(cgroup).text) == 0 ||
		(!cgroup->pod && glob_matches(glob, uid.text)));
}

static bool id_matches(const char *text, const char *id)
{
	const char *start = strrchr(text, ':') ? strrchr(text, ':') + 1 : text;
	size_t length;

	/* Kubernetes shows containerd://ID, and reports may add a cgroup below the container's. */
	start += strspn(start, "/");
	length = strcspn(start, "/");
	return id && length >= MIN_ID_LENGTH && length <= CONTAINER_ID_LENGTH &&
	       strncmp(start, id, length) == 0;
}

static bool is_container_id(const char *text, const struct cgroup_info *cgroup)
{
	return id_matches(text, cgroup_container(cgroup->path).id) ||
	       id_matches(text, cgroup_container_in_pod(cgroup->path).id);
}

static bool container_matches(const char *glob, const struct cgroup_info *cgroup)
{
	char shown[sizeof("nspawn:") + NAME_MAX];

	if (is_container_id(glob, cgroup))
		return true;
	if (cgroup->container &&
	    glob_matches(glob, strchr(glob, ':') ? cgroup_label(cgroup).text : cgroup->container))
		return true;
	for (struct machine machine = cgroup_machine(cgroup->path); machine.runtime;
	     machine = cgroup_machine(machine.below)) {
		snprintf(shown, sizeof(shown), "%s:%s", machine.runtime, machine.name);
		if (glob_matches(glob, strchr(glob, ':') ? shown : machine.name))
			return true;
	}
	return false;
}

static bool label_matches(const char *glob, struct label label)
{
	return cgroup_is_within(label.text, glob) || glob_matches(glob, label.text);
}

/* Without its first slash, it is also the name that reports show. */
static bool cgroup_matches(const char *glob, const struct cgroup_info *cgroup)
{
	bool absolute = *glob == '/';
	const char *path = cgroup->path + (!absolute && *cgroup->path == '/');

	return cgroup_is_within(path, glob) ||
	       fnmatch(glob, path, FNM_NOESCAPE | FNM_LEADING_DIR) == 0 ||
	       (!absolute && ((!strchr(glob, '/') && is_container_id(glob, cgroup)) ||
			      label_matches(glob, cgroup_label(cgroup)) ||
			      label_matches(glob, cgroup_label_with_id(cgroup))));
}

static bool criterion_matches(const struct criterion *criterion, const struct thread_info *info,
			      const struct cgroup_info *cgroup)
{
	const char *text = criterion->text;

	switch (criterion->kind) {
	case BY_TID:
		return info->id.tid == criterion->id;
	case BY_PID:
		return info->id.pid == criterion->id;
	case BY_COMM:
		return name_matches(text, info->name);
	case BY_PROCESS:
		return name_matches(text, thread_info_process_name(info));
	case BY_CGROUP:
		return cgroup && cgroup_matches(text, cgroup);
	case BY_UNIT:
		return cgroup && (unit_matches(text, cgroup->path) ||
				  strcmp(text, unit_label(cgroup).text) == 0);
	case BY_POD:
		return cgroup && pod_matches(text, cgroup);
	case BY_CONTAINER:
		return cgroup && container_matches(text, cgroup);
	case BY_NAMESPACE:
		return cgroup && cgroup->pod && glob_matches(text, namespace_label(cgroup).text);
	case N_CRITERION_KINDS:
		break;
	}
	return false;
}

static bool names_thread(const struct criterion *criterion)
{
	return criterion_is_id(criterion->kind) || criterion->kind == BY_COMM ||
	       criterion->kind == BY_PROCESS;
}

/* Without a thread, it goes by the other criteria. */
static bool matches(const struct selector *selector, const struct thread_info *info,
		    const struct cgroup_info *cgroup)
{
	unsigned given = 0, matched = 0;

	for (const struct criterion *at = selector->criteria; at; at = at->next) {
		given |= 1U << at->kind;
		if ((!info && names_thread(at)) || criterion_matches(at, info, cgroup))
			matched |= 1U << at->kind;
	}
	return matched == given;
}

bool selector_matches(const struct selector *selector, const struct thread_info *info)
{
	return matches(selector, info, info->id.cgroup);
}

bool selector_matches_cgroup(const struct selector *selector, const struct cgroup_info *cgroup)
{
	return matches(selector, NULL, cgroup);
}

bool selector_names_threads(const struct selector *selector)
{
	const struct criterion *at = selector->criteria;

	while (at && !names_thread(at))
		at = at->next;
	return at;
}
