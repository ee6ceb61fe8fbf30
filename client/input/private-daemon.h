/* SPDX-License-Identifier: MIT */
#pragma once

/* A tracerd for one recording, on a host where none is running. */

#include <sys/types.h>

/*
 * Returns a connection to the daemon on the socket, or else to a private one, whose id it leaves in
 * *ret_pid. command is for the advice. The environment then leads the programs that we start to
 * that daemon. Failures are logged.
 */
int connect_or_start_daemon(const char *socket, const char *command, pid_t *ret_pid);
/* Returns a connection to a private one, whatever else is running. */
int private_daemon_start(pid_t *ret_pid);
/* Does nothing for 0. */
void private_daemon_stop(pid_t pid);
