/* SPDX-License-Identifier: MIT */
#pragma once

/* The [Trigger] sections of the configuration. */

#include "base/problem.h"
#include "daemon/config/trigger.h"

#define TRIGGER_SECTION "Trigger"

/* The one of this name, which is added if need be. An empty name adds one. NULL after a problem. */
struct trigger *triggers_open(struct triggers *triggers, const char *name, struct problem *problem);
void triggers_done(struct triggers *triggers);

bool is_trigger_key(const char *key);
/* Whether the key's value is a list of words. */
bool trigger_key_is_list(const char *key);
/* An empty text restores the default. */
int trigger_set(struct trigger *trigger, const char *key, const char *text,
		struct problem *problem);
/* After the last file. */
int triggers_check(const struct triggers *triggers, struct problem *problem);
void triggers_print(const struct triggers *triggers, FILE *out);
