/* SPDX-License-Identifier: MIT */
#pragma once

/* A connection to tracerd-symbols, whose answers go to the table of callers. */

#include <systemd/sd-event.h>

#include "daemon/stacks/callers.h"

struct unwinder;

/*
 * A daemon that may read others' memory anyway, as under sudo, starts one of its own. Any other
 * connects to the one beside its control socket. The caller frees *ret with unwinder_free(), which
 * accepts NULL.
 */
int unwinder_new(sd_event *loop, const char *control_socket, int ring_fd, uint32_t ring_size,
		 struct callers *callers, struct unwinder **ret);
void unwinder_free(struct unwinder *unwinder);

/* Whether it has hung up, has sent nonsense, or has been silent for too long. */
bool unwinder_is_gone(const struct unwinder *unwinder);
