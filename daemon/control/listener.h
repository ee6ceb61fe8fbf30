/* SPDX-License-Identifier: MIT */
#pragma once

/* The control socket: systemd's if it passed one, otherwise our own. Failures are logged. */

struct listener {
	int fd;
	const char *own_path; /* to remove at the end */
};

int listener_open(const char *path, struct listener *ret);
void listener_close(struct listener *listener);
