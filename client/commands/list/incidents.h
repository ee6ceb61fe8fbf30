/* SPDX-License-Identifier: MIT */
#pragma once

/* tracectl list --incidents. */

#include <stdbool.h>

/* directory is that of the rotating files. Failures are logged. */
int list_incidents(const char *directory, bool json);
