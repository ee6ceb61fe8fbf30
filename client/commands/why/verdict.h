/* SPDX-License-Identifier: MIT */
#pragma once

/* The verdict in a sentence or two. */

#include "client/commands/why/answer.h"

/* It may hold control characters from names. The caller frees it. NULL without memory. */
char *verdict_text(const struct answer *answer);
