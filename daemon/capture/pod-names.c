/* SPDX-License-Identifier: MIT */

#include "daemon/capture/pod-names.h"

#include <errno.h>
#include <string.h>

#include "base/json.h"
#include "daemon/capture/directory-watch.h"
#include "model/cgroup-path.h"

struct pod_names {
	struct directory_watch folders, links;
	json_object *by_uid; /* from the folders: NAMESPACE/NAME */
	json_object *by_id; /* from the links, by short id: its pod, that one's uid, and its name */
	bool has_seen_pod, has_news;
	char pod_logs[PATH_MAX], container_logs[PATH_MAX], problem[2 * PATH_MAX + 256];
};

/* Makes it NAMESPACE/NAME, and returns the uid; or NULL if it is not a pod's. */
static const char *split_folder_name(char *name)
{
	char *first = strchr(name, '_'), *last = strrchr(name, '_');

	if (first == last)
		return NULL;
	*first = '/';
	*last = '\0';
	return last + 1;
}

static void on_folder(void *userdata, const char *folder, bool exists)
{
	struct pod_names *names = userdata;
	char name[NAME_MAX + 1];
	const char *uid;

	snprintf(name, sizeof(name), "%s", folder ?: "");
	uid = split_folder_name(name);
	if (!folder) {
		json_object_put(TAKE(names->by_uid));
	} else if (uid && exists) {
		names->by_uid = names->by_uid ?: json_object_new_object();
		json_set_text(names->by_uid, uid, name);
		names->has_news = true;
	} else if (uid && names->by_uid) {
		json_object_object_del(names->by_uid, uid);
	}
}

/* Cuts the last name off the path, and returns it. */
static char *take_last_name(char *path)
{
	char *slash = strrchr(path, '/');

	if (!slash)
		return strchr(path, '\0');
	*slash = '\0';
	return slash + 1;
}

/* The link's own name lacks the uid, and may have been cut short. */
static void add_link(struct pod_names *names, const char *link, const char *id)
{
	char path[PATH_MAX + NAME_MAX + 1], target[PATH_MAX] = "", *container, *pod;
	json_object *entry;
	const char *uid;

	snprintf(path, sizeof(path), "%s/%s", names->container_logs, link);
	if (readlink(path, target, sizeof(target) - 1) < 0)
		return;
	take_last_name(target);
	container = take_last_name(target);
	pod = take_last_name(target);
	uid = split_folder_name(pod);
	if (!uid || !*container)
		return;
	entry = json_object_new_object();
	json_set_text(entry, "pod", pod);
	json_set_text(entry, "uid", uid);
	json_set_text(entry, "name", container);
	names->by_id = names->by_id ?: json_object_new_object();
	json_set(names->by_id, id, entry);
	names->has_news = true;
}

static void on_link(void *userdata, const char *link, bool exists)
{
	const char *hyphen = strrchr(link ?: "", '-');
	struct pod_names *names = userdata;
	char id[SHORT_ID_LENGTH + 1];

	snprintf(id, sizeof(id), "%.*s", SHORT_ID_LENGTH, hyphen ? hyphen + 1 : "");
	if (!link)
		json_object_put(TAKE(names->by_id));
	else if (exists)
		add_link(names, link, id);
	else if (names->by_id)
		json_object_object_del(names->by_id, id);
}

static void catch_up(struct pod_names *names)
{
	directory_watch_catch_up(&names->folders);
	directory_watch_catch_up(&names->links);
}

static const char *find_pod(const struct pod_names *names, const char *uid)
{
	const char *pod = json_get_text(names->by_uid, uid);

	if (pod || !names->by_id)
		return pod;
	json_object_object_foreach(names->by_id, id, entry) {
		(void)id;
		if (strcmp(json_get_text(entry, "uid") ?: "", uid) == 0)
			return json_get_text(entry, "pod");
	}
	return NULL;
}

struct cgroup_names pod_names_find(struct pod_names *names, const char *path)
{
	struct pod_uid uid = cgroup_pod_uid(path);
	char id[SHORT_ID_LENGTH + 1];

	if (!names || !*uid.text)
		return (struct cgroup_names){};
	names->has_seen_pod = true;
	catch_up(names);
	snprintf(id, sizeof(id), "%.*s", SHORT_ID_LENGTH, cgroup_container_in_pod(path).id ?: "");
	return (struct cgroup_names){
		find_pod(names, uid.text),
		*id ? json_get_text(json_get(names->by_id, id, json_type_object), "name") : NULL};
}

bool pod_names_take_news(struct pod_names *names)
{
	bool has_news;

	if (names->has_seen_pod)
		catch_up(names);
	has_news = names->has_news;
	names->has_news = false;
	return has_news;
}

/* The links alone name both. */
const char *pod_names_problem(struct pod_names *names)
{
	int length;

	if (names->links.error == 0)
		return NULL;
	length = snprintf(names->problem, sizeof(names->problem),
			  "%s go without names, since tracerd cannot list %s (%s)",
			  names->folders.error ? "Pods and containers" : "Containers in pods",
			  names->container_logs, strerror(-names->links.error));
	if (names->folders.error)
		snprintf(names->problem + length, sizeof(names->problem) - length, " or %s (%s).",
			 names->pod_logs, strerror(-names->folders.error));
	else
		snprintf(names->problem + length, sizeof(names->problem) - length, ".");
	return names->problem;
}

int pod_names_new(const char *pod_logs, const char *container_logs, struct pod_names **ret)
{
	struct pod_names *names = calloc(1, sizeof(*names));

	if (!names)
		return -ENOMEM;
	snprintf(names->pod_logs, sizeof(names->pod_logs), "%s", pod_logs);
	snprintf(names->container_logs, sizeof(names->container_logs), "%s", container_logs);
	names->folders = (struct directory_watch){names->pod_logs, on_folder, names, -1};
	names->links = (struct directory_watch){names->container_logs, on_link, names, -1};
	*ret = names;
	return 0;
}

void pod_names_free(struct pod_names *names)
{
	if (!names)
		return;
	directory_watch_stop(&names->folders);
	directory_watch_stop(&names->links);
	free(names);
}
