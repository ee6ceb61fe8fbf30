/* SPDX-License-Identifier: MIT */
#pragma once

#include "base/clock.h"
#include "client/options/command.h"
#include "model/categories.h"

#define DEFAULT_RECORDING_DURATION (10 * NS_PER_SEC)

/* What a recording on one host shares with one on many. */
enum {
	OPTION_START_AT = 0x500,
	OPTION_CATEGORIES,
	OPTION_STACKS,
	OPTION_BUFFER_SIZE,
};

// clang-format off
#define RECORDING_OPTIONS \
	{"duration", required_argument, NULL, 'd'}, \
	{"start-at", required_argument, NULL, OPTION_START_AT}, \
	{"categories", required_argument, NULL, OPTION_CATEGORIES}, \
	{"stacks", no_argument, NULL, OPTION_STACKS}, \
	{"buffer-size", required_argument, NULL, OPTION_BUFFER_SIZE}
// clang-format on

#define RECORDING_HELP \
	"  -d, --duration TIME       How long to record (10s)\n" \
	"      --start-at WHEN       Wait until then, such as 14:03 or +30s\n" \
	"      --categories LIST     " CATEGORIES_HELP "\n" \
	"      --stacks              Add user stacks, for 'tracectl profile'\n" \
	"      --buffer-size SIZE    What the daemon may queue for this recording (64M)\n"

struct record_options {
	uint64_t duration; /* 0 for as long as the command runs */
	uint64_t start_at; /* wall time; 0 for now */
	const char *output;
	bool force;
	char **command;
	char command_mark[16]; /* see COMMAND_PROPERTY */
	struct categories categories;
	json_object *request; /* the parameters for the daemon */
};

extern const char record_help[];

/* Fills in options->request, which the caller provides. Failures are logged. */
int record_options_parse(struct invocation *invocation, const char *creator,
			 struct record_options *options);
/* For one of RECORDING_OPTIONS. */
int recording_take_option(struct record_options *options, int code, const char *text);
