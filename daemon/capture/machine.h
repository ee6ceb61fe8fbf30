/* SPDX-License-Identifier: MIT */
#pragma once

/* What /sys and /proc say about the CPUs. root is "" for this machine. */

#include "model/cpu-mask.h"

/* which is "online" or "possible". */
int machine_read_cpus(const char *root, const char *which, struct cpu_mask *ret);
/* What cannot be read is unknown. The caller owns the reference in *ret. */
int machine_read_topology(const char *root, const struct cpu_mask *cpus, struct topology **ret);
