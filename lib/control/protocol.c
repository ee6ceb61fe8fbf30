/* SPDX-License-Identifier: MIT */

#include "control/protocol.h"

#include <errno.h>
#include <string.h>
#include <sys/socket.h>

#include "base/macros.h"

#define CONNECT_TIMEOUT_SECONDS 10

int socket_address(const char *path, struct sockaddr_un *ret)
{
	if (!*path)
		return -EINVAL;
	if (strlen(path) >= sizeof(ret->sun_path))
		return -ENAMETOOLONG;
	*ret = (struct sockaddr_un){.sun_family = AF_UNIX};
	memcpy(ret->sun_path, path, strlen(path));
	return 0;
}

int socket_listen(const char *path)
{
	CLEANUP(close) int fd = -1;
	struct sockaddr_un address;
	int r;

	r = socket_address(path, &address);
	if (r < 0)
		return r;
	fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
	if (fd < 0 || bind(fd, (struct sockaddr *)&address, sizeof(address)) < 0 ||
	    listen(fd, SOMAXCONN) < 0)
		return -errno;
	return TAKE_FD(fd);
}

int socket_connect(const char *path)
{
	const struct timeval timeout = {.tv_sec = CONNECT_TIMEOUT_SECONDS};
	CLEANUP(close) int fd = -1;
	struct sockaddr_un address;
	int r;

	r = socket_address(path, &address);
	if (r < 0)
		return r;
	fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
	if (fd < 0 || setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &timeout, sizeof(timeout)) < 0)
		return -errno;
	if (connect(fd, (struct sockaddr *)&address, sizeof(address)) < 0)
		return errno == EAGAIN ? -ETIMEDOUT : -errno;
	return TAKE_FD(fd);
}
