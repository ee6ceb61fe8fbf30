/* SPDX-License-Identifier: MIT */

#include "daemon/config/options.h"

#include <errno.h>
#include <string.h>

#include "base/arguments.h"
#include "base/log.h"
#include "control/protocol.h"

static const char help[] =
	"Usage: tracerd [OPTION...]\n"
	"\n"
	"Records the Linux scheduler into rotating trace files, and serves tracectl.\n"
	"\n"
	"      --config FILE         Read this and FILE.d/*.conf (" DEFAULT_CONFIG ")\n"
	"      --check-config        Check the configuration, print the settings and exit\n"
	"      --socket PATH         Control socket (" DEFAULT_SOCKET ")\n"
	"      --dir DIR             Where the rotating files go (" DEFAULT_DIRECTORY ")\n"
	"      --continuous yes|no   Write rotating files from the start (yes)\n"
	"      --categories LIST     " CATEGORIES_HELP "\n"
	"      --stacks LIST         Keep user stacks: all, or such as Unit=nginx,Unit=redis "
	"(none)\n"
	"      --stack-rate N        Samples of them in a second, on each CPU (100)\n"
	"      --ring-size SIZE      Kernel buffer for each CPU (2M)\n"
	"      --compress HOW        FXT in zstd, FXT with none, or packed for busy hosts (zstd)\n"
	"      --rotate-size SIZE    Start a new file at this size on disk (16M)\n"
	"      --rotate-every TIME   Start a new file after this long (1min)\n"
	"      --max-disk SIZE       Keep the files within this (a tenth of the disk, up to 8G)\n"
	"      --max-age TIME        Delete files older than this (24h)\n"
	"      --keep-free SIZE      Leave this much of the disk free (a twentieth, up to 1G)\n"
	"      --incident-disk SIZE  The incidents' share of --max-disk (a fifth)\n"
	"      --incident-max-age TIME  Delete incidents older than this (7d)\n"
	"      --summary-disk SIZE   The summaries' share of --max-disk (an eighth)\n"
	"      --summary-max-age TIME  Delete summaries older than this; 0 for none at all (30d)\n"
	"      --app-memory SIZE     What one user's programs may make the daemon hold (128M)\n"
	"      --app-rate SIZE       What they may make it handle in a second (32M)\n"
	"      --metrics-file FILE   Keep Prometheus metrics in this file\n"
	"      --metrics-every TIME  How often to write it (15s)\n"
	"      --metrics-cgroups N   How many cgroups have metrics of their own (50)\n"
	"      --owner OWNER         Label every file with an owner; may be repeated\n"
	"      --tag TAG             Label every file with a tag; may be repeated\n"
	"      --property KEY=VALUE  Label every file with a property; may be repeated\n"
	"      --pod-logs DIR        Where the kubelet names its pods (/var/log/pods)\n"
	"      --container-logs DIR  Where it names their containers (/var/log/containers)\n"
	"      --log-level LEVEL     error, warning, info or debug (info)\n"
	"  -h, --help                Show this help\n"
	"      --version             Show the version\n"
	"\n"
	"See tracerd(8), tracerd.conf(5) and tracectl(1).\n";

enum {
	OPTION_CONFIG = 0x100,
	OPTION_CHECK_CONFIG,
	OPTION_VERSION,
	FIRST_SETTING,
};

static const struct option other_options[] = {
	{"config", required_argument, NULL, OPTION_CONFIG},
	{"check-config", no_argument, NULL, OPTION_CHECK_CONFIG},
	{"help", no_argument, NULL, 'h'},
	{"version", no_argument, NULL, OPTION_VERSION},
	{},
};

int options_apply(const struct options *options, struct settings *settings, struct problem *problem)
{
	bool has_categories = false;
	int r = 0;

	for (size_t i = 0; i < options->n_flags && r >= 0; i++) {
		const struct given_flag *flag = &options->flags[i];
		bool is_categories = flag->setting->kind == SETTING_CATEGORIES;
		char name[64];

		snprintf(name, sizeof(name), "--%s", flag->setting->flag);
		/* The first replaces what the files say, and others add to it. */
		r = is_categories && has_categories
			    ? categories_value(name, flag->text, &settings->store.categories,
					       problem)
			    : settings_set(settings, flag->setting, name, flag->text, problem);
		has_categories |= is_categories;
	}
	return r;
}

static int check_flags(const struct options *options)
{
	CLEANUP(settings_done) struct settings settings;
	struct problem problem = {};

	settings_init(&settings);
	return options_apply(options, &settings, &problem) < 0 ? problem_log(&problem) : 1;
}

int options_parse(int argc, char *argv[], struct options *options)
{
	struct option table[N_SETTINGS + ELEMENTS(other_options)];
	int code;

	*options = (struct options){.flags = calloc(argc + 1, sizeof(*options->flags))};
	if (!options->flags)
		return log_no_memory();
	for (int i = 0; i < N_SETTINGS; i++)
		table[i] = (struct option){all_settings[i].flag, required_argument, NULL,
					   FIRST_SETTING + i};
	memcpy(table + N_SETTINGS, other_options, sizeof(other_options));

	while ((code = read_option(argc, argv, ":h", table, "tracerd --help")) != 0) {
		if (code == 'h' || code == OPTION_VERSION) {
			fputs(code == 'h' ? help : PACKAGE_STRING "\n", stdout);
			return 0;
		}
		if (code == OPTION_CONFIG)
			options->config = optarg;
		else if (code == OPTION_CHECK_CONFIG)
			options->check_config = true;
		else if (code >= FIRST_SETTING)
			options->flags[options->n_flags++] =
				(struct given_flag){&all_settings[code - FIRST_SETTING], optarg};
		else
			return code;
	}
	if (optind < argc)
		return log_error(EINVAL, "Unexpected argument '%s'. Commands go to tracectl.",
				 argv[optind]);
	return check_flags(options);
}

void options_done(struct options *options)
{
	free(TAKE(options->flags));
}
