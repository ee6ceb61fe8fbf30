/* SPDX-License-Identifier: MIT */
#pragma once

/* Making, from the rotating files, the summary that was open when the last daemon died. */

#include "daemon/summaries/keeper.h"

/* For what the files in that directory hold before this wall time, and the summaries lack. */
int catch_up(struct keeper *keeper, const char *directory, uint64_t until, uint64_t stretch);
