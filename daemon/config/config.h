/* SPDX-License-Identifier: MIT */
#pragma once

/* Settings from all their sources: the defaults, the files, and last the command line. */

#include "daemon/config/options.h"

/*
 * Describes everything that is wrong, and then leaves *ret alone. Otherwise the caller ends *ret
 * with settings_done(). If trail is not NULL, each file that is read gets a comment there.
 */
int config_load(const struct options *options, FILE *trail, struct settings *ret,
		struct problem *problem);
