/* SPDX-License-Identifier: MIT */
#pragma once

/* A tracerd for one recording, on a host where none is running. */

#include <sys/types.h>

/* Returns a connection to it, or an error that it has logged. It never outlives this process. */
int private_daemon_start(pid_t *ret_pid);
/* Does nothing for 0. */
void private_daemon_stop(pid_t pid);
