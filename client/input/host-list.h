/* SPDX-License-Identifier: MIT */
#pragma once

/* The names of hosts, which become an argument of ssh and the name of a file. */

#include "base/json.h"

#define MAX_HOSTS 100000

/* Whether ssh cannot take it for an option, a shell for code, or the kernel for a path. */
bool host_name_is_safe(const char *name);

/*
 * Takes the value of --hosts, and adds each name as a key of the object, which keeps their order.
 * Failures are logged.
 */
int host_list_add(json_object *names, const char *text);
