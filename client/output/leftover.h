/* SPDX-License-Identifier: MIT */
#pragma once

/* The unfinished file that is removed if a signal ends the program. */

/* It copies the path. NULL is for none. */
void leftover_set(const char *path);
/* Safe in a signal handler. */
void leftover_remove(void);
