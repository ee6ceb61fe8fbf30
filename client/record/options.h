/* SPDX-License-Identifier: MIT */
#pragma once

#include "client/command.h"
#include "events/categories.h"

struct record_options {
	uint64_t duration; /* 0 for as long as the command runs */
	uint64_t start_at; /* wall time; 0 for now */
	const char *output;
	bool force;
	char **command;
	struct categories categories;
	json_object *request; /* the parameters for the daemon */
};

extern const char record_help[];

/* Fills in options->request, which the caller provides. Failures are logged. */
int record_options_parse(struct invocation *invocation, const char *creator,
			 struct record_options *options);
/* For --categories. */
int categories_option(const char *text, struct categories *ret);
