/* SPDX-License-Identifier: MIT */

#include "client/options/command.h"

#include <errno.h>

#include "base/arguments.h"
#include "base/log.h"
#include "base/text.h"
#include "base/units.h"

static void print_help(const struct command *command)
{
	printf("Usage: tracectl %s %s\n\n%s.\n\n%s", command->name, command->arguments,
	       command->summary, command->help ?: "");
	fputs("      --json                Print JSON\n"
	      "      --socket PATH         The daemon's control socket\n"
	      "  -h, --help                Show this help\n",
	      stdout);
}

int next_option(struct invocation *invocation, const char *short_options,
		const struct option *options)
{
	char help_command[64];
	int code;

	snprintf(help_command, sizeof(help_command), "tracectl %s --help",
		 invocation->command->name);
	while ((code = read_option(invocation->argc, invocation->argv, short_options, options,
				   help_command)) != 0)
		switch (code) {
		case OPTION_SOCKET:
			invocation->socket = optarg;
			invocation->socket_is_given = true;
			break;
		case OPTION_JSON:
			invocation->json = true;
			break;
		case OPTION_CLOCK_RATE:
			if (parse_frequency(optarg, &invocation->clock_rate) < 0)
				return log_error(EINVAL,
						 "--clock-rate: '%s' is not a rate such as 2.4GHz, "
						 "19.2MHz or 100Hz.",
						 optarg);
			break;
		case 'h':
			print_help(invocation->command);
			exit(EXIT_SUCCESS);
		default:
			return code;
		}
	return 0;
}

int expect_arguments(const struct invocation *invocation, int count)
{
	const struct command *command = invocation->command;

	if (invocation->argc - optind > count)
		return log_error(EINVAL, "Unexpected argument '%s'. Usage: tracectl %s %s",
				 invocation->argv[optind + count], command->name,
				 command->arguments);
	if (invocation->argc - optind < count)
		return log_error(EINVAL, "An argument is missing. Usage: tracectl %s %s",
				 command->name, command->arguments);
	return 0;
}

int check_csv_option(const struct invocation *invocation, bool csv)
{
	return csv && invocation->json ? log_error(EINVAL, "Give only one of --csv and --json.")
				       : 0;
}

int parse_plain(struct invocation *invocation, int n_arguments)
{
	static const struct option options[] = {COMMON_OPTIONS};

	return next_option(invocation, ":h", options) ?: expect_arguments(invocation, n_arguments);
}

void print_label(const char *label)
{
	printf("%-13s", label);
}

void print_field(const char *label, const char *text)
{
	if (!text || !*text)
		return;
	print_label(label);
	print_escaped(stdout, text);
	putchar('\n');
}
