/* SPDX-License-Identifier: MIT */
#pragma once

/* Sets of programs that are attached and detached together, each to any tracepoint. */

#include <stdbool.h>
#include <stddef.h>

#define MAX_HOOK_LINKS 20

struct sched_bpf;

struct hook {
	struct bpf_program *program;
	const char *tracepoint; /* NULL for the program's own */
};

/* Starts out as zeros. */
struct hook_links {
	int fds[MAX_HOOK_LINKS];
	size_t count;
};

/* Passes over tracepoints that this kernel lacks. After a failure, the caller detaches them. */
int hooks_attach(const struct hook *hooks, size_t count, struct hook_links *links);
void hooks_detach(struct hook_links *links);
