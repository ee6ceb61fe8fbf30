/* SPDX-License-Identifier: MIT */
#pragma once

/* Serves a page and one file to a browser on this machine, under a path that nobody can guess. */

#include <stdint.h>
#include <stdio.h>

struct web_server {
	int fd;
	uint16_t port;
	char path[40]; /* with a slash at each end */
	const char *page;
	FILE *file; /* at path followed by "trace" */
};

/* Listens on loopback, on any free port for 0, and fills in the first three. */
int web_server_open(struct web_server *server, uint16_t port);
/* Returns only if it fails. */
int web_server_run(const struct web_server *server);
