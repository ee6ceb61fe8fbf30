/* SPDX-License-Identifier: MIT */
#pragma once

/*
 * Ends a recording when the user interrupts it or its command exits. It acts from signal handlers,
 * so that it is prompt even while the output is blocked.
 */

#include "client/caller.h"

/* Catches signals from now on. Until there is a stream, the first one only sets a flag. */
void supervisor_begin(void);
bool supervisor_was_interrupted(void);
/* The connection on which a byte ends the recording; -1 once it is over. */
void supervisor_watch_stream(int fd);

/* Starts the command as the caller. Logs a failure. */
int supervisor_run(char *const argv[], const struct caller *caller, bool stdout_is_taken);
/* Waits for it, and returns its exit status as a shell would give it. */
int supervisor_wait(void);
