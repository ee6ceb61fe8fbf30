/* SPDX-License-Identifier: MIT */
#pragma once

/* What this process is able to do, as a tracer. */

#include <limits.h>
#include <stdbool.h>

#define KERNEL_BTF_PATH "/sys/kernel/btf/vmlinux"

/* Whether this process has CAP_BPF and CAP_PERFMON, or CAP_SYS_ADMIN, which implies both. */
bool may_trace(void);
/* Whether it may open the files that any other process has mapped. */
bool may_read_others(void);
/* The one that came with this program, whether in a build tree or under a moved prefix. */
int find_daemon_program(const char *name, char path[static PATH_MAX]);
/* Whether a time namespace makes our boot clock differ from the one that the programs read. */
bool boot_clock_is_shifted(void);

/*
 * A tracer must get the CPU when the host is overloaded, since that is when it is needed. Raises
 * the calling thread's priority, unless somebody has chosen one or it is not allowed.
 */
void raise_priority(void);
/* Undoes that, for work that has no ring to keep up with. */
void restore_priority(void);
/* Takes back half of what the calling thread's priority has been raised by. */
void halve_priority(void);
/* Lets the process open as many files as it may. */
void raise_file_limit(void);
