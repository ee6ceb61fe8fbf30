/* SPDX-License-Identifier: MIT */
#pragma once

#include <dirent.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/error.h"

#define ELEMENTS(array) (sizeof(array) / sizeof((array)[0]))
#define CLAMP(value, low, high) MIN(MAX(value, low), high)
/* -1, 0 or 1, as qsort() wants. */
#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))
#define ALWAYS_INLINE inline __attribute__((always_inline))
#define likely(condition) __builtin_expect(!!(condition), 1)
#define unlikely(condition) __builtin_expect(!!(condition), 0)
#define PRINTF_LIKE(format_at, first_at) __attribute__((format(printf, format_at, first_at)))

#define container_of(pointer, type, member) ((type *)((char *)(pointer)-offsetof(type, member)))

#define EXIT_USAGE 2

/* Runs the destructor when the variable leaves its scope, unless TAKE() has moved its value on. */
#define CLEANUP(destructor) __attribute__((cleanup(destructor##_at_exit)))

#define DEFINE_CLEANUP(type, destructor) \
	static inline void destructor##_at_exit(__typeof__(type) *variable) \
	{ \
		if (*variable) \
			destructor(*variable); \
	}

#define TAKE(pointer) \
	({ \
		__typeof__(pointer) taken_ = (pointer); \
		(pointer) = NULL; \
		taken_; \
	})

#define TAKE_FD(fd) \
	({ \
		int taken_ = (fd); \
		(fd) = -1; \
		taken_; \
	})

static inline void free_at_exit(void *variable)
{
	free(*(void **)variable);
}

static inline void close_fd(int fd)
{
	if (fd >= 0)
		close(fd);
}

static inline void close_at_exit(const int *fd)
{
	close_fd(*fd);
}

DEFINE_CLEANUP(FILE *, fclose)
DEFINE_CLEANUP(DIR *, closedir)
