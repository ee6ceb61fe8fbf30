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

/* Returns whether there was one. */
static int take_passed_socket(struct listener *ret)
{
	int count = sd_listen_fds(true), fd = SD_LISTEN_FDS_START;

	if (count <= 0)
		return count < 0 ? log_error(count, "Cannot take over the passed socket: %m") : 0;
	if (count > 1 || sd_is_socket_unix(fd, SOCK_STREAM, true, NULL, 0) <= 0)
		return log_error(EINVAL, "Expected to be passed one listening Unix stream socket.");
	if (fcntl(fd, F_SETFL, O_NONBLOCK) < 0)
		return log_error(errno, "Cannot take over the passed socket: %m");
	*ret = (struct listener){.fd = fd};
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
	if (fd != -ECONNREFUSED)
		return log_error(EADDRINUSE,
				 "Another tracerd is listening on %s. Stop it, or choose another "
				 "--socket.",
				 path);
	if (unlink(path) < 0)
		return log_error(errno, "Cannot remove the stale socket %s: %m", path);
	return 0;
}

int listener_open(const char *path, struct listener *ret)
{
	CLEANUP(free) char *copy = strdup(path);
	const struct group *group;
	mode_t mask;
	int fd, r;

	r = take_passed_socket(ret);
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

	*ret = (struct listener){.fd = fd, .own_path = path};
	return 0;
}

void listener_close(struct listener *listener)
{
	if (listener->own_path)
		unlink(TAKE(listener->own_path));
	close_fd(TAKE_FD(listener->fd));
}
