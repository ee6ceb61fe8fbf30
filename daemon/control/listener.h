/* SPDX-License-Identifier: MIT */
#pragma once

/* The control socket and the programs': systemd's, or else our own. Failures are logged. */

#include "control/protocol.h"

struct listener {
	int fd, apps_fd;      /* the second may be -1 */
	const char *own_path; /* these two are to remove at the end */
	char own_apps_path[APP_SOCKET_SIZE];
};

int listener_open(const char *path, struct listener *ret);
void listener_close(struct listener *listener);
