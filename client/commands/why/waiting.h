/* SPDX-License-Identifier: MIT */
#pragma once

/* The evidence on waiting for a CPU: its causes, the culprits, and the worst waits. */

#include "client/commands/why/answer.h"

/* The limit is 0 unless it was given. A failure is logged. */
int print_waiting(const struct answer *answer, size_t limit);
