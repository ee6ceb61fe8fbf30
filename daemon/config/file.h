/* SPDX-License-Identifier: MIT */
#pragma once

/* One configuration file, in systemd's style. */

#include "daemon/config/settings.h"

#define CONFIG_SECTION "Daemon"

/* Applies what it can, and describes every line that it cannot. */
int config_file_read(FILE *file, const char *path, struct settings *settings,
		     struct problem *problem);
