/* SPDX-License-Identifier: MIT */

#include <errno.h>
#include <string.h>

#include "base/arguments.h"
#include "base/log.h"
#include "client/options/command.h"
#include "control/protocol.h"

enum {
	OPTION_VERSION = FIRST_OWN_OPTION
};

static const struct command *const commands[] = {
	&record_command, &snapshot_command,   &report_command,  &why_command,    &waits_command,
	&stalls_command, &path_command,       &profile_command, &diff_command,   &top_command,
	&mark_command,   &categories_command, &status_command,  &pause_command,  &resume_command,
	&rotate_command, &reload_command,     &list_command,    &view_command,   &convert_command,
	&info_command,   &dump_command,       &fleet_command,   &doctor_command,
};

static void print_help(FILE *out)
{
	fputs("Usage: tracectl [--socket PATH] COMMAND [OPTION...]\n\n"
	      "Controls tracerd, the scheduler's flight recorder, and reads its files.\n\n",
	      out);
	for (size_t i = 0; i < ELEMENTS(commands); i++)
		fprintf(out, "  %-12s%s\n", commands[i]->name, commands[i]->summary);
	fputs("\n"
	      "      --socket PATH  The control socket ($TRACERD_SOCKET, or " DEFAULT_SOCKET ")\n"
	      "  -h, --help         Show this help; after a command, show that command's\n"
	      "      --version      Show the version\n",
	      out);
}

static int run_command(struct invocation *invocation, int argc, char *argv[])
{
	for (size_t i = 0; i < ELEMENTS(commands); i++)
		if (strcmp(commands[i]->name, argv[0]) == 0) {
			invocation->command = commands[i];
			invocation->argc = argc;
			invocation->argv = argv;
			optind = 0;
			return commands[i]->run(invocation);
		}
	log_error(0, "Unknown command '%s'. See 'tracectl --help'.", argv[0]);
	return EXIT_USAGE;
}

static int run(int argc, char *argv[])
{
	static const struct option options[] = {
		{"version", no_argument, NULL, OPTION_VERSION},
		COMMON_OPTIONS,
	};
	const char *socket = getenv("TRACERD_SOCKET");
	struct invocation invocation = {.socket = socket && *socket ? socket : DEFAULT_SOCKET};
	int code;

	while ((code = read_option(argc, argv, "+:h", options, "tracectl --help")) != 0)
		switch (code) {
		case OPTION_SOCKET:
			invocation.socket = optarg;
			invocation.socket_is_given = true;
			break;
		case OPTION_JSON:
			invocation.json = true;
			break;
		case OPTION_VERSION:
			puts("tracectl " PACKAGE_VERSION);
			return EXIT_SUCCESS;
		case 'h':
			print_help(stdout);
			return EXIT_SUCCESS;
		default:
			return EXIT_USAGE;
		}

	if (optind < argc && strcmp(argv[optind], "help") == 0) {
		if (argv[optind + 1])
			return run_command(&invocation, 2,
					   (char *[]){argv[optind + 1], (char[]){"--help"}, NULL});
		print_help(stdout);
		return EXIT_SUCCESS;
	}
	if (optind == argc) {
		print_help(stderr);
		return EXIT_USAGE;
	}
	return run_command(&invocation, argc - optind, argv + optind);
}

int main(int argc, char *argv[])
{
	int status = run(argc, argv);

	if (fflush(stdout) != 0 || ferror(stdout)) {
		log_error(errno, "Cannot write to standard output: %m");
		return status ?: EXIT_FAILURE;
	}
	return status;
}
