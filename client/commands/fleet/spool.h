/* SPDX-License-Identifier: MIT */
#pragma once

/*
 * A recording that waits on its host to be collected: a temporary file, named after an id that the
 * controller chose. A process of its own makes it, and holds its lock meanwhile. Failures are
 * logged.
 */

#include "history/selection.h"

/* Returns at once. The file will cover the window, and a little more at each end. */
int spool_arm(const char *id, const char *socket, json_object *parameters,
	      const struct window *window);
/* Waits for its end, and warns of what went wrong. The caller frees *ret_path, if there is one. */
int spool_await(const char *id, char **ret_path);
/* Also stops it, if it is still to be finished. */
int spool_discard(const char *id);
