/* SPDX-License-Identifier: MIT */

#include "base/limits.h"

#include <stddef.h>

const char *limit_explanation(int error)
{
	switch (error) {
	case TOO_MUCH_EXPANSION:
		return "unpacks to over 4,000 times its size, which no real trace does. If you "
		       "trust it, unpack it first";
	case TOO_LONG_WITHOUT_EVENTS:
		return "goes on for over 256M without an event";
	case TOO_MANY_IMPORTED_THREADS:
		return "has over 500,000 threads, which is the most for another program's file";
	case TOO_MANY_ANALYSED_THREADS:
		return "has over 1,000,000 threads to keep account of. Choose a shorter window, "
		       "choose threads, or use 'report --by cgroup'";
	case CPU_OUT_OF_RANGE:
		return "names a CPU above 8,191, which is the highest that tracectl takes";
	case TOO_LARGE_TABLES:
		return "has tables of strings and threads that would take over 256M";
	default:
		return NULL;
	}
}
