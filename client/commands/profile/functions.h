/* SPDX-License-Identifier: MIT */
#pragma once

/* A profile's top functions. Failures are logged. */

#include "client/commands/profile/view.h"

int print_functions(const struct profile_view *view, size_t limit);
int print_functions_as_json(const struct profile_view *view, size_t limit);
