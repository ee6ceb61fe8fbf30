/* SPDX-License-Identifier: MIT */
#pragma once

/* Passing a file descriptor with a message on a Unix socket. */

#include <stddef.h>

/* fd may be negative, for none. */
int send_with_fd(int socket, const void *data, size_t size, int fd);
/*
 * For a message of exactly that size. -ECONNRESET once the peer has hung up. On success, the caller
 * closes *ret_fd, which is negative if none came.
 */
int receive_with_fd(int socket, void *data, size_t size, int *ret_fd);
