/* SPDX-License-Identifier: MIT */

#include "daemon/capture/hooks.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <errno.h>
#include <unistd.h>

int hooks_attach(const struct hook *hooks, size_t count, struct hook_links *links)
{
	for (const struct hook *hook = hooks; hook < hooks + count; hook++) {
		int fd = bpf_raw_tracepoint_open(hook->tracepoint, bpf_program__fd(hook->program));

		if (fd >= 0)
			links->fds[links->count++] = fd;
		else if (fd != -ENOENT)
			return fd;
	}
	return 0;
}

void hooks_detach(struct hook_links *links)
{
	while (links->count > 0)
		close(links->fds[--links->count]);
}
