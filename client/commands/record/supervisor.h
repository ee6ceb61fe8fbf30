/* SPDX-License-Identifier: MIT */
#pragma once

/*
 * Ends a recording when the user interrupts it or its command exits. It acts from signal handlers,
 * so that it is prompt even while the output is blocked.
 */

#include "client/output/caller.h"

/* Catches signals from now on. */
void supervisor_begin(void);
bool supervisor_was_interrupted(void);
/* The connection to the daemon, or -1. Once it is streaming, a byte ends the recording. */
void supervisor_watch(int fd, bool is_streaming);

/* Starts the command as the caller, in a process that has this name until it executes. A failure is
 * logged, and shows in supervisor_wait() too. */
int supervisor_run(char *const argv[], const char *name, const struct caller *caller,
		   bool stdout_is_taken);
/* Waits for it, and returns its exit status as a shell would give it; 0 if there is none. */
int supervisor_wait(void);
