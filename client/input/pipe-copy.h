/* SPDX-License-Identifier: MIT */
#pragma once

#include <stdbool.h>
#include <stdio.h>

/*
 * Copies a FILE that can be read only once into a temporary file, which the caller closes. For any
 * other, *ret is left as it is. Failures are logged.
 */
int copy_if_pipe(const char *path, FILE **ret);
/* Whether it is anything that can be read only once. */
bool is_pipe(const char *path);
