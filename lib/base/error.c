/* SPDX-License-Identifier: MIT */

#include "base/error.h"

#include <stdlib.h>
#include <string.h>

const char *error_text(int error)
{
	// clang-format off
	switch ((enum error)-abs(error)) {
	case ERROR_NOT_A_TRACE: return "it is not a trace in any format that tracectl reads";
	case ERROR_NO_HEADER: return "it is FXT, but has no tracerd header";
	case ERROR_NO_EVENTS: return "it has no events in it";
	case ERROR_NEWER_FORMAT: return "it has a newer format";
	case ERROR_CUT_OFF: return "it is cut off";
	case ERROR_CORRUPT: return "it is corrupt";
	case ERROR_EXPANSION: return "it unpacks to over 4,000 times its size, which no real trace "
		"does. If you trust it, unpack it first";
	case ERROR_LONG_WITHOUT_EVENTS: return "it goes on for over 256M without an event";
	case ERROR_IMPORTED_THREADS: return "it has over 500,000 threads, which is the most for "
		"another program's file";
	case ERROR_ANALYSED_THREADS: return "it has over 1,000,000 threads alive at once";
	case ERROR_MANY_INTERVALS: return "it would have over 50,000 intervals. Give --every a "
		"longer time";
	case ERROR_MANY_STACKS: return "it has over 1,000,000 different stacks. Choose a shorter window, "
		"or fewer threads";
	case ERROR_CPU_NUMBER: return "it names a CPU above 8,191, which is the highest that "
		"tracectl takes";
	case ERROR_LARGE_TABLES: return "it has tables of strings and threads that would take over "
		"256M";
	case ERROR_TEMPORARY_FILE: return "it needs a temporary file, and $TMPDIR or else /var/tmp is full "
		"or cannot be written to";
	case ERROR_NO_LIBARCHIVE: return "an archive needs libarchive, which is not installed";
	case ERROR_SEVERAL_HOSTS: return "these traces are from more than one host, which only "
		"Perfetto's own format can hold. Write to a name that ends in .pftrace, or convert "
		"one host's at a time";
	case ERROR_NO_WALL_CLOCK: return "one of these traces does not tell the time of day, so it "
		"cannot be aligned with the others";
	case ERROR_PERFETTO_CPUS: return "Perfetto's own format has room for only 1,024 CPUs. Use FXT";
	case ERROR_NOT_KEPT: return "the rotating files do not hold it";
	case ERROR_PAUSED: return "continuous recording is paused";
	case ERROR_DIRECTORY_IN_USE: return "another tracerd is using the directory";
	case ERROR_OVER_MAX_DISK: return "--max-disk has no room for a file";
	case ERROR_OVER_INCIDENT_DISK: return "it does not fit in IncidentDisk=";
	case ERROR_INCIDENT_BACKLOG: return "too many others are waiting to be saved";
	case ERROR_OVER_ALLOWANCE: return "it writes more than AppRate= or AppMemory= allows";
	case ERROR_NO_UNWINDER: return "tracerd-symbols is not running. Install that package, and run "
		"'sudo systemctl enable --now tracerd-symbols.socket'";
	case ERROR_UNWINDER_GONE: return "tracerd-symbols has stopped answering. See "
		"'journalctl -u tracerd-symbols'";
	case ERROR_SLEEPING_RING_LOCK: return "this PREEMPT_RT kernel's BPF ring buffer has a lock that "
		"may sleep, which could hang the scheduler. It needs Linux commit 8b62645b09f8, as in 6.12";
	case ERROR_NO_RING_BUFFER: return "this kernel has no BPF ring buffer. It needs to be Linux 5.10 "
		"or later";
	case ERROR_NO_RUN_ON_CPU: return "this kernel cannot run a BPF program on a chosen CPU. It needs "
		"to be Linux 5.10 or later";
	case ERROR_NO_ATOMICS: return "this kernel's BPF has no atomic exchange, which arm64 needs and "
		"has from Linux 5.18";
	case ERROR_NO_USER_STACKS: return "this kernel cannot take user stacks. It needs to be Linux 5.15 "
		"or later, with per-CPU variables in its BTF";
	case ERROR_SILENT: return "it has been silent for too long";
	case ERROR_NO_POD: return "it has no pod of tracerd";
	}
	// clang-format on
	return strerror(abs(error));
}
