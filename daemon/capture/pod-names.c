/* SPDX-License-Identifier: MIT */

#include "daemon/capture/pod-names.h"

#include <errno.h>
#include <limits.h>
#include <string.h>
#include <sys/inotify.h>

#include "base/clock.h"
#include "base/json.h"

#define RETRY_INTERVAL NS_PER_SEC
#define APPEARS (IN_CREATE | IN_MOVED_TO)
#define LEAVES (IN_DELETE | IN_MOVED_FROM)

struct pod_names {
	int inotify_fd; /* while the directory is being followed */
	uint64_t next_try;
	json_object *by_uid;
	char directory[];
};

static void take_folder(struct pod_names *names, const char *folder, bool exists)
{
	char name[NAME_MAX + 1], *first, *last;

	snprintf(name, sizeof(name), "%s", folder);
	first = strchr(name, '_');
	last = strrchr(name, '_');
	if (first == last)
		return;
	*first = '/';
	*last = '\0';
	if (exists)
		json_set_text(names->by_uid, last + 1, name);
	else
		json_object_object_del(names->by_uid, last + 1);
}

static void stop_following(struct pod_names *names)
{
	close_fd(TAKE_FD(names->inotify_fd));
	json_object_put(TAKE(names->by_uid));
}

static void start_following(struct pod_names *names)
{
	CLEANUP(closedir) DIR *directory = opendir(names->directory);
	const struct dirent *entry;

	names->next_try = boot_time() + RETRY_INTERVAL;
	if (!directory)
		return;
	names->by_uid = json_object_new_object();
	names->inotify_fd = inotify_init1(IN_NONBLOCK | IN_CLOEXEC);
	if (!names->by_uid || inotify_add_watch(names->inotify_fd, names->directory,
						APPEARS | LEAVES | IN_MOVE_SELF) < 0) {
		stop_following(names);
		return;
	}
	while ((entry = readdir(directory)))
		take_folder(names, entry->d_name, true);
}

static void catch_up(struct pod_names *names)
{
	_Alignas(struct inotify_event) char buffer[4096];
	const struct inotify_event *event;
	ssize_t size;

	while ((size = read(names->inotify_fd, buffer, sizeof(buffer))) > 0)
		for (char *at = buffer; at < buffer + size; at += sizeof(*event) + event->len) {
			event = (const struct inotify_event *)at;
			if (!(event->mask & (APPEARS | LEAVES))) {
				/* The directory is gone, or too much has happened. */
				stop_following(names);
				names->next_try = 0;
				return;
			}
			take_folder(names, event->name, event->mask & APPEARS);
		}
}

const char *pod_name_for_cgroup(struct pod_names *names, const char *path)
{
	struct pod_uid uid = cgroup_pod_uid(path);

	if (!names || !*uid.text)
		return NULL;
	if (names->inotify_fd >= 0)
		catch_up(names);
	if (names->inotify_fd < 0 && boot_time() >= names->next_try)
		start_following(names);
	return json_get_text(names->by_uid, uid.text);
}

int pod_names_new(const char *directory, struct pod_names **ret)
{
	size_t size = strlen(directory) + 1;
	struct pod_names *names = calloc(1, sizeof(*names) + size);

	if (!names)
		return -ENOMEM;
	names->inotify_fd = -1;
	memcpy(names->directory, directory, size);
	*ret = names;
	return 0;
}

void pod_names_free(struct pod_names *names)
{
	if (names)
		stop_following(names);
	free(names);
}
