/* SPDX-License-Identifier: MIT */
#pragma once

/*
 * Getting rid of descriptors that strangers have passed. Letting go of a socket waits out its
 * SO_LINGER, and closing a file waits for its FUSE server.
 */

#include <time.h>

#include "daemon/apps/quota.h"

/* While it is on, it cuts short any wait of the thread that made it that a signal can end. */
struct interrupter {
	timer_t timer;
	bool exists;
};

int interrupter_init(struct interrupter *interrupter);
void interrupter_done(struct interrupter *interrupter);
void interrupter_set(const struct interrupter *interrupter, bool on);

/* For a file of unknown kind: closes it on a thread, with the user's closing set meanwhile. */
void discard_file(struct quota *quota, int fd);
