/* SPDX-License-Identifier: MIT */
#pragma once

/* What one of doctor's checks goes by, and what it finds. */

#include "base/json.h"

#define FINDING_SIZE 1024

/* It passes unless it has a fix. Without a detail, the check does not apply to this host. */
struct finding {
	char detail[FINDING_SIZE], fix[FINDING_SIZE];
};

struct daemon_state {
	const char *socket;
	int connect_error, call_error;
	json_object *status; /* NULL without an answer */
};

PRINTF_LIKE(3, 4) void conclude(struct finding *finding, const char *fix, const char *format, ...);
