/* SPDX-License-Identifier: MIT */

#include "daemon/capture/directory-watch.h"

#include <errno.h>
#include <sys/inotify.h>

#include "base/clock.h"
#include "base/macros.h"

#define RETRY_INTERVAL NS_PER_SEC
#define APPEARS (IN_CREATE | IN_MOVED_TO)
#define LEAVES (IN_DELETE | IN_MOVED_FROM)

void directory_watch_stop(struct directory_watch *watch)
{
	close_fd(TAKE_FD(watch->fd));
	watch->on_name(watch->userdata, NULL, false);
}

static int start(struct directory_watch *watch)
{
	CLEANUP(closedir) DIR *directory = opendir(watch->path);
	CLEANUP(close) int fd = directory ? inotify_init1(IN_NONBLOCK | IN_CLOEXEC) : -1;
	const struct dirent *entry;

	if (fd < 0 || inotify_add_watch(fd, watch->path, APPEARS | LEAVES | IN_MOVE_SELF) < 0)
		return -errno;
	watch->fd = TAKE_FD(fd);
	while ((entry = readdir(directory)))
		watch->on_name(watch->userdata, entry->d_name, true);
	return 0;
}

static void read_changes(struct directory_watch *watch)
{
	_Alignas(struct inotify_event) char buffer[4096];
	const struct inotify_event *event;
	ssize_t size;

	while ((size = read(watch->fd, buffer, sizeof(buffer))) > 0)
		for (char *at = buffer; at < buffer + size; at += sizeof(*event) + event->len) {
			event = (const struct inotify_event *)at;
			if (!(event->mask & (APPEARS | LEAVES))) {
				/* The directory is gone, or too much has happened. */
				directory_watch_stop(watch);
				watch->next_try = 0;
				return;
			}
			watch->on_name(watch->userdata, event->name, event->mask & APPEARS);
		}
}

void directory_watch_catch_up(struct directory_watch *watch)
{
	if (watch->fd >= 0)
		read_changes(watch);
	if (watch->fd < 0 && boot_time() >= watch->next_try) {
		watch->next_try = boot_time() + RETRY_INTERVAL;
		watch->error = start(watch);
	}
}
