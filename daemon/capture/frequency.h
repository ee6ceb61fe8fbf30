/* SPDX-License-Identifier: MIT */
#pragma once

/* The frequency of each busy CPU, where cpufreq tells it. */

#include "stream/repair.h"

/* Adds an event for each. root is as in machine.h. */
void report_frequencies(const char *root, struct repair *out);
