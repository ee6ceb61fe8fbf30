/* SPDX-License-Identifier: MIT */
#pragma once

/*
 * Ends the program if it stops making progress, since the files that it has open take up the disk
 * even after the daemon has deleted them. It works from a signal, so any blocked call will do.
 */

#include <stdint.h>

void stall_guard_start(uint64_t timeout);
void stall_guard_feed(void);
void stall_guard_stop(void);
