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

static int listen_at(int type, const struct sockaddr_un *address, socklen_t size)
{
	CLEANUP(close) int fd = socket(AF_UNIX, type | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);

	if (fd < 0 || bind(fd, (const struct sockaddr *)address, size) < 0 ||
	    listen(fd, SOMAXCONN) < 0)
		return -errno;
	return TAKE_FD(fd);
}

static int set_timeout(int fd, int option)
{
	const struct timeval timeout = {.tv_sec = CONNECT_TIMEOUT_SECONDS};

	return setsockopt(fd, SOL_SOCKET, option, &timeout, sizeof(timeout)) < 0 ? -errno : 0;
}

static int connect_to(int type, const struct sockaddr_un *address, socklen_t size)
{
	CLEANUP(close) int fd = socket(AF_UNIX, type | SOCK_CLOEXEC, 0);

	if (fd < 0 || set_timeout(fd, SO_SNDTIMEO) < 0)
		return -errno;
	if (connect(fd, (const struct sockaddr *)address, size) < 0)
		return errno == EAGAIN ? -ETIMEDOUT : -errno;
	return TAKE_FD(fd);
}

int socket_listen(const char *path)
{
	struct sockaddr_un address;

	return socket_address(path, &address) ?: listen_at(SOCK_STREAM, &address, sizeof(address));
}

int socket_connect(const char *path)
{
	struct sockaddr_un address;

	return socket_address(path, &address) ?: connect_to(SOCK_STREAM, &address, sizeof(address));
}

int app_socket_listen(const char name[static APP_SOCKET_SIZE])
{
	struct app_address at = app_socket_address(name);

	return listen_at(SOCK_SEQPACKET, &at.address, at.size);
}

int app_socket_connect(const char name[static APP_SOCKET_SIZE])
{
	struct app_address to = app_socket_address(name);
	CLEANUP(close) int fd = connect_to(SOCK_SEQPACKET, &to.address, to.size);

	return fd < 0 ? fd : set_timeout(fd, SO_RCVTIMEO) ?: TAKE_FD(fd);
}
