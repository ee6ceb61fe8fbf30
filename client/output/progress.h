/* SPDX-License-Identifier: MIT */
#pragma once

/* A line on standard error that is written over, if that is a terminal. */

#include "base/macros.h"

PRINTF_LIKE(1, 2) void progress_show(const char *format, ...);
void progress_hide(void);
