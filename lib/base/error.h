/* SPDX-License-Identifier: MIT */
#pragma once

/*
 * A function that fails returns a negative errno, with the system's meaning, or one of these for a
 * cause that the system has no number for. %m in a log message spells both.
 */

#include <errno.h>
#include <stdbool.h>

enum error {
	/* What is wrong with a trace. */
	ERROR_NOT_A_TRACE = -5000, /* far from any errno */
	ERROR_NO_HEADER,
	ERROR_NO_EVENTS,
	ERROR_NEWER_FORMAT,
	ERROR_CUT_OFF,
	ERROR_CORRUPT,
	/* It is past a limit in limits.h. */
	ERROR_EXPANSION,
	ERROR_LONG_WITHOUT_EVENTS,
	ERROR_IMPORTED_THREADS,
	ERROR_ANALYSED_THREADS,
	ERROR_MANY_INTERVALS,
	ERROR_MANY_STACKS,
	ERROR_CPU_NUMBER,
	ERROR_LARGE_TABLES,
	/* It cannot be converted. */
	ERROR_TEMPORARY_FILE,
	ERROR_NO_LIBARCHIVE,
	ERROR_SEVERAL_HOSTS,
	ERROR_NO_WALL_CLOCK,
	ERROR_PERFETTO_CPUS,
	/* The daemon's files and programs. */
	ERROR_NOT_KEPT,
	ERROR_PAUSED,
	ERROR_DIRECTORY_IN_USE,
	ERROR_OVER_MAX_DISK,
	ERROR_OVER_INCIDENT_DISK,
	ERROR_INCIDENT_BACKLOG,
	ERROR_OVER_ALLOWANCE,
	ERROR_NO_UNWINDER,
	ERROR_UNWINDER_GONE,
	/* The kernel. */
	ERROR_SLEEPING_RING_LOCK,
	ERROR_NO_RING_BUFFER,
	ERROR_NO_RUN_ON_CPU,
	ERROR_NO_ATOMICS,
	ERROR_NO_USER_STACKS,
	/* A fleet's host. */
	ERROR_SILENT,
	ERROR_NO_POD,
};

static inline bool error_is_errno(int error)
{
	return error > -4096 && error < 4096;
}

/* Whether what came before it in a trace is still sound. */
static inline bool error_is_damage(int error)
{
	return error == ERROR_CUT_OFF || error == ERROR_CORRUPT;
}

/* As strerror(), for any failed result. */
const char *error_text(int error);
