/* SPDX-License-Identifier: MIT */
#pragma once

/* Names and limits of the control socket. io.tracerd.varlink describes its methods. */

#include <sys/un.h>

#include "base/units.h"
#include "channel/channel.h"
#define DEFAULT_DIRECTORY "/var/lib/tracerd"
#define CONTROL_GROUP "tracerd"

#define INTERFACE "io.tracerd"
#define VARLINK_SERVICE "org.varlink.service"

#define MAX_MESSAGE_SIZE (64 * KIB)
#define MAX_REPLY_SIZE MIB

#define DEFAULT_BUFFER_SIZE (64 * MIB)
#define MIN_BUFFER_SIZE (64 * KIB)
#define MAX_BUFFER_SIZE GIB

/* Fails with -ENAMETOOLONG, or -EINVAL for an empty path. */
int socket_address(const char *path, struct sockaddr_un *ret);
/* Returns a non-blocking socket that listens at the path, which must not exist. */
int socket_listen(const char *path);
/* Returns a blocking socket. */
int socket_connect(const char *path);
/* socket_listen() and socket_connect() for the programs' socket. */
int app_socket_listen(const char name[static APP_SOCKET_SIZE]);
int app_socket_connect(const char name[static APP_SOCKET_SIZE]);
