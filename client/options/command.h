/* SPDX-License-Identifier: MIT */
#pragma once

/* What every command of tracectl has in common. */

#include <getopt.h>

#include "client/output/json-output.h"

struct invocation {
	const struct command *command;
	int argc;
	char **argv;
	const char *socket;
	bool socket_is_given, json;
	uint64_t clock_rate; /* 0 unless it was given */
};

struct command {
	const char *name, *summary;
	const char *arguments;                     /* for the usage line */
	const char *help;                          /* what follows the summary */
	int (*run)(struct invocation *invocation); /* returns the exit status */
};

extern const struct command record_command, snapshot_command, report_command, why_command,
	diff_command, waits_command, stalls_command, path_command, profile_command, top_command,
	mark_command, categories_command, status_command, pause_command, resume_command,
	rotate_command, reload_command, list_command, view_command, convert_command, info_command,
	dump_command, fleet_command, doctor_command;

enum {
	OPTION_SOCKET = 0x100,
	OPTION_JSON,
	OPTION_CLOCK_RATE,
	FIRST_OWN_OPTION
};

/* For each command that reads a FILE. next_option() deals with it. */
// clang-format off
#define CLOCK_RATE_OPTION {"clock-rate", required_argument, NULL, OPTION_CLOCK_RATE}
// clang-format on
#define CLOCK_RATE_HELP \
	"      --clock-rate RATE     For a FILE whose times are in ticks, such as 2.4GHz\n"

/* Ends a command's table of options. */
#define COMMON_OPTIONS \
	{"socket", required_argument, NULL, OPTION_SOCKET}, \
		{"json", no_argument, NULL, OPTION_JSON}, {"help", no_argument, NULL, 'h'}, \
	{ \
		0 \
	}

/*
 * Returns the command's next own option, 0 after the last, or an error that it has logged. It
 * deals with the common ones itself, and exits after --help. short_options is as for getopt, and
 * must include ":h".
 */
int next_option(struct invocation *invocation, const char *short_options,
		const struct option *options);
/* After the options: checks that this many arguments are left, and logs it if not. */
int expect_arguments(const struct invocation *invocation, int count);
/* Refuses --csv together with --json. */
int check_csv_option(const struct invocation *invocation, bool csv);
/* next_option() and expect_arguments(), for a command that has no options of its own. */
int parse_plain(struct invocation *invocation, int n_arguments);

/* Starts a line of a two-column listing. */
void print_label(const char *label);
/* A whole such line. Nothing if the text is NULL or empty. */
void print_field(const char *label, const char *text);
