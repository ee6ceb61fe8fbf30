/* SPDX-License-Identifier: MIT */

#include "daemon/control/listener.h"

#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <libgen.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <systemd/sd-daemon.h>

#include "base/io.h"
#include "base/log.h"
#include "control/protocol.h"

/* Returns whether there were any. */
static int take_passed_sockets(struct listener *listener)
{
	int count = sd_listen_fds(true);

	if (count <= 0)
		return count < 0 ? log_error(count, "Cannot take over the passed sockets: %m") : 0;
	for (int fd = SD_LISTEN_FDS_START; fd < SD_LISTEN_FDS_START + count; fd++) {
		if (sd_is_socket_unix(fd, SOCK_STREAM, true, NULL, 0) > 0)
			listener->fd = fd;
		else if (sd_is_socket_unix(fd, SOCK_SEQPACKET, true, NULL, 0) > 0)
			listener->apps_fd = fd;
		if (fcntl(fd, F_SETFL, O_NONBLOCK) < 0)
			return log_error(errno, "Cannot take over a passed socket: %m");
	}
	if (listener->fd < 0 || count != 1 + (listener->apps_fd >= 0))
		return log_error(
			EINVAL,
			"Expected to be passed one listening Unix stream socket, and at most "
			"one of sequential packets.");
	return 1;
}

static int remove_stale_socket(const char *path)
{
	CLEANUP(close) int fd = -1;
	struct stat status;

	if (lstat(path, &status) < 0)
		return 0;
	if (!S_ISSOCK(status.st_mode))
		return log_error(EEXIST, "%s exists and is not a socket.", path);
	fd = socket_connect(path);
	if (fd >= 0 || fd == -EAGAIN)
		return log_error(EADDRINUSE,
				 "Another tracerd is listening on %s. Stop it, or choose another "
				 "--socket.",
				 path);
	if (fd != -ECONNREFUSED)
		return log_error(fd, "Cannot tell whether %s is in use: %m", path);
	if (unlink(path) < 0)
		return log_error(errno, "Cannot remove the stale socket %s: %m", path);
	return 0;
}

/* Any user's programs may connect. The daemon is of use without, so this only warns. */
static void open_for_programs(struct listener *listener, const char *control)
{
	char path[APP_SOCKET_SIZE], copy[APP_SOCKET_SIZE];
	int r = app_socket_beside(control, path);
	mode_t mask = umask(0022);
	struct stat status;

	memcpy(copy, path, sizeof(copy));
	r = r ?: make_directories(dirname(copy), 0755);
	/* Having the control socket shows that no other daemon has this one. */
	if (r == 0 && lstat(path, &status) == 0 && S_ISSOCK(status.st_mode))
		unlink(path);
	umask(0111);
	r = r ?: app_socket_listen(path);
	umask(mask);
	if (r < 0) {
		log_warning(
			r,
			"Cannot listen on %s: %m. Programs' events and marks will not be recorded.",
			path);
		return;
	}
	listener->apps_fd = r;
	memcpy(listener->own_apps_path, path, sizeof(path));
}

int listener_open(const char *path, struct listener *ret)
{
	CLEANUP(free) char *copy = strdup(path);
	const struct group *group;
	mode_t mask;
	int fd, r;

	*ret = (struct listener){.fd = -1, .apps_fd = -1};
	r = take_passed_sockets(ret);
	if (r != 0)
		return r;
	if (!copy)
		return log_no_memory();
	r = remove_stale_socket(path);
	if (r < 0)
		return r;

	/* The socket's mode is all the access control there is: ours alone, then the group's. */
	mask = umask(0022);
	r = make_directories(dirname(copy), 0755);
	umask(0177);
	fd = r < 0 ? r : socket_listen(path);
	umask(mask);
	if (fd < 0)
		return log_error(fd, "Cannot listen on %s: %m", path);
	group = getgrnam(CONTROL_GROUP);
	if (group && lchown(path, -1, group->gr_gid) == 0)
		fchmodat(AT_FDCWD, path, 0660, AT_SYMLINK_NOFOLLOW);

	ret->fd = fd;
	ret->own_path = path;
	open_for_programs(ret, path);
	return 0;
}

void listener_close(struct listener *listener)
{
	if (*listener->own_apps_path)
		unlink(listener->own_apps_path);
	close_fd(TAKE_FD(listener->apps_fd));
	if (listener->own_path)
		unlink(TAKE(listener->own_path));
	close_fd(TAKE_FD(listener->fd));
}
