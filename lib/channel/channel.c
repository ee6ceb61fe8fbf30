/* SPDX-License-Identifier: MIT */

#include "channel/channel.h"

#include <errno.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static int join(const char *name, const char *suffix, char ret[static APP_SOCKET_SIZE])
{
	size_t length = snprintf(ret, APP_SOCKET_SIZE, "%s%s", name, suffix);

	return length < APP_SOCKET_SIZE ? 0 : -ENAMETOOLONG;
}

int app_socket_beside(const char *control, char ret[static APP_SOCKET_SIZE])
{
	return strcmp(control, DEFAULT_SOCKET) == 0 ? join(DEFAULT_APP_SOCKET, "", ret)
						    : join(control, APP_SOCKET_SUFFIX, ret);
}

int app_socket_from_environment(char ret[static APP_SOCKET_SIZE])
{
	const char *name = secure_getenv(APP_SOCKET_VARIABLE);
	const char *control = secure_getenv("TRACERD_SOCKET");

	if (name && *name)
		return join(name, "", ret);
	return app_socket_beside(control && *control ? control : DEFAULT_SOCKET, ret);
}

struct app_address app_socket_address(const char name[static APP_SOCKET_SIZE])
{
	struct app_address result = {.address.sun_family = AF_UNIX};
	size_t length = strnlen(name, APP_SOCKET_SIZE - 1);

	memcpy(result.address.sun_path, name, length);
	if (*name == '@')
		result.address.sun_path[0] = '\0';
	result.size = offsetof(struct sockaddr_un, sun_path) + length;
	return result;
}
