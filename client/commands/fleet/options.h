/* SPDX-License-Identifier: MIT */
#pragma once

#include <wordexp.h>

#include "client/commands/fleet/round.h"
#include "client/commands/record/options.h"
#include "client/options/window.h"

enum fleet_action {
	FLEET_RECORD,
	FLEET_SNAPSHOT,
	FLEET_STATUS,
	FLEET_AGENT,
	N_FLEET_ACTIONS,
};

extern const char *const fleet_action_names[N_FLEET_ACTIONS];
extern const char fleet_help[];

struct fleet_options {
	enum fleet_action action;
	struct fleet fleet;
	const char *output;
	bool force, resume, uses_kubectl;
	json_object *labels;
	struct record_options record;
	struct window window; /* of a snapshot, with both ends */
	wordexp_t command_words;
};

/* Failures are logged. Whatever the result, the caller ends with fleet_options_done(). */
int fleet_options_parse(struct invocation *invocation, struct fleet_options *options);
void fleet_options_done(struct fleet_options *options);
