/* SPDX-License-Identifier: MIT */
#pragma once

/* The person behind this process, who under sudo is not root. */

#include <stdbool.h>
#include <sys/types.h>

struct caller {
	uid_t uid;
	gid_t gid;
	bool through_sudo;
	char name[256];
};

struct caller caller_identify(void);
/* Gives up root for good, if it came from sudo. For a child about to exec. */
int caller_become(const struct caller *caller);
