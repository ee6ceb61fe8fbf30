/* SPDX-License-Identifier: MIT */

#include "client/commands/fleet/options.h"

#include <errno.h>
#include <string.h>

#include "base/arguments.h"
#include "base/log.h"
#include "base/timestamp.h"
#include "client/commands/fleet/protocol.h"
#include "client/input/host-list.h"
#include "client/options/labels.h"
#include "client/output/caller.h"

#define DEFAULT_PARALLEL 32
#define MAX_PARALLEL 1024
#define DEFAULT_TIMEOUT (10 * NS_PER_MINUTE)
#define DEFAULT_SILENCE (30 * NS_PER_SEC)
#define MAX_TIMEOUT (365 * NS_PER_DAY)
#define PATH_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789/._+-"

const char *const fleet_action_names[N_FLEET_ACTIONS] = {"record", "snapshot", "status",
							 AGENT_ACTION};

const char fleet_help[] =
	"Runs tracectl on each host through ssh or kubectl. record and snapshot leave a directory\n"
	"with a file for each host, which report, why, waits, convert and view read as one.\n"
	"\n"
	"      --hosts LIST|@FILE    Names as ssh takes them; may be repeated\n"
	"  -o, --output DIR          Where to write (./fleet-TIME)\n"
	"  -f, --force               Replace the capture that is in DIR\n"
	"      --resume              Collect only what the capture in DIR lacks\n"
	"      --ssh COMMAND         What to run in place of ssh, such as 'ssh -p 2222'\n"
	"      --kubectl[=COMMAND]   Reach the DaemonSet's pods instead; --hosts chooses among "
	"nodes\n"
	"      --sudo                Run tracectl there with sudo\n"
	"      --tracectl PATH       Where tracectl is on the hosts\n"
	"      --parallel N          How many hosts to talk to at once (32)\n"
	"      --timeout TIME        The most that one step on a host may take\n"
	"                            (10min, or 30s of silence)\n"
	"\nFor record:\n" RECORDING_HELP "\nFor snapshot:\n" WINDOW_HELP "\nFor both:\n" LABEL_HELP;

enum {
	OPTION_HOSTS = FIRST_OWN_OPTION,
	OPTION_RESUME,
	OPTION_SSH,
	OPTION_KUBECTL,
	OPTION_SUDO,
	OPTION_TRACECTL,
	OPTION_PARALLEL,
	OPTION_TIMEOUT,
};

static const struct option long_options[] = {
	{"hosts", required_argument, NULL, OPTION_HOSTS},
	{"output", required_argument, NULL, 'o'},
	{"force", no_argument, NULL, 'f'},
	{"resume", no_argument, NULL, OPTION_RESUME},
	{"ssh", required_argument, NULL, OPTION_SSH},
	{"kubectl", optional_argument, NULL, OPTION_KUBECTL},
	{"sudo", no_argument, NULL, OPTION_SUDO},
	{"tracectl", required_argument, NULL, OPTION_TRACECTL},
	{"parallel", required_argument, NULL, OPTION_PARALLEL},
	{"timeout", required_argument, NULL, OPTION_TIMEOUT},
	RECORDING_OPTIONS,
	WINDOW_OPTIONS,
	LABEL_OPTIONS,
	COMMON_OPTIONS,
};

/* What can be judged only once all options are known. */
struct given {
	const char *ssh, *kubectl, *tracectl, *start_at;
	bool sudo, hosts, for_record, for_snapshot, labels;
	struct window_options window;
};

static int take_parallel(struct fleet *fleet, const char *text)
{
	int64_t count;

	if (parse_integer(text, &count) < 0 || count < 1 || count > MAX_PARALLEL)
		return log_error(EINVAL, "--parallel: '%s' is not a number from 1 to %d.", text,
				 MAX_PARALLEL);
	fleet->parallel = count;
	return 0;
}

static int take_timeout(struct remote_options *remote, const char *text)
{
	int r = duration_option("--timeout", text, 100 * NS_PER_MS, &remote->timeout);

	remote->max_silence = remote->timeout = MIN(remote->timeout, MAX_TIMEOUT);
	return r;
}

static int take_option(struct fleet_options *options, struct given *given, int code,
		       const char *text)
{
	switch (code) {
	case OPTION_HOSTS:
		given->hosts = true;
		return host_list_add(options->fleet.names, text);
	case 'o':
		options->output = text;
		if (!*text || strcmp(text, "-") == 0)
			return log_error(EINVAL, "--output needs the name of a directory.");
		return 0;
	case 'f':
		options->force = true;
		return 0;
	case OPTION_RESUME:
		options->resume = true;
		return 0;
	case OPTION_SSH:
		given->ssh = text;
		return 0;
	case OPTION_KUBECTL:
		given->kubectl = text ?: "kubectl";
		return 0;
	case OPTION_SUDO:
		given->sudo = true;
		return 0;
	case OPTION_TRACECTL:
		given->tracectl = text;
		if (!*text || *text == '-' || text[strspn(text, PATH_CHARACTERS)])
			return log_error(EINVAL,
					 "--tracectl: '%s' is not a path of letters, digits and "
					 "/._+- alone.",
					 text);
		return 0;
	case OPTION_PARALLEL:
		return take_parallel(&options->fleet, text);
	case OPTION_TIMEOUT:
		return take_timeout(&options->fleet.remote, text);
	case OPTION_START_AT:
		given->start_at = text;
		given->for_record = true;
		return 0;
	case 'd':
	case OPTION_CATEGORIES:
	case OPTION_STACKS:
	case OPTION_BUFFER_SIZE:
		given->for_record = true;
		return recording_take_option(&options->record, code, text);
	default:
		if (window_take_option(&given->window, code, text)) {
			given->for_snapshot = true;
			return 0;
		}
		given->labels = true;
		return labels_take_option(options->labels, code, text);
	}
}

static int take_action(const struct invocation *invocation, struct fleet_options *options)
{
	const char *word = invocation->argv[optind];

	if (!word)
		return log_error(EINVAL, "Say what to do: tracectl fleet %s",
				 invocation->command->arguments);
	for (options->action = 0; options->action < N_FLEET_ACTIONS; options->action++)
		if (strcmp(word, fleet_action_names[options->action]) == 0)
			return expect_arguments(invocation, 1);
	return log_error(EINVAL, "'%s' is not record, snapshot or status.", word);
}

static int check_combination(const struct fleet_options *options, const struct given *given)
{
	if (given->for_record && options->action != FLEET_RECORD)
		return log_error(EINVAL, "--duration, --start-at, --categories, --stacks and "
					 "--buffer-size are for 'fleet record'.");
	if (given->for_snapshot && options->action != FLEET_SNAPSHOT)
		return log_error(EINVAL, "--last, --since and --around are for 'fleet snapshot'.");
	if ((given->labels || options->resume) && options->action == FLEET_STATUS)
		return log_error(
			EINVAL, "Labels and --resume are for 'fleet record' and 'fleet snapshot'.");
	if (options->resume && !options->output)
		return log_error(EINVAL, "--resume needs the first run's directory after -o.");
	if (given->kubectl && (given->ssh || given->sudo))
		return log_error(EINVAL, "--ssh and --sudo do not go with --kubectl.");
	if (json_object_object_length(options->fleet.names) > 0 ||
	    ((options->resume || given->kubectl) && !given->hosts))
		return 0;
	return log_error(EINVAL, given->hosts ? "--hosts names no host."
					      : "Name the hosts, with --hosts a,b,c or --hosts "
						"@FILE, or give --kubectl.");
}

/* Split as a shell would, but never given to one. */
static int make_commands(struct fleet_options *options, const struct given *given)
{
	struct remote_options *remote = &options->fleet.remote;
	const char *command = given->kubectl ?: given->ssh ?: "ssh";

	options->uses_kubectl = given->kubectl;
	remote->tracectl = given->tracectl;
	if (wordexp(command, &options->command_words, WRDE_NOCMD) != 0 ||
	    options->command_words.we_wordc == 0)
		return log_error(EINVAL, "--%s: '%s' is not a plain command with its arguments.",
				 given->kubectl ? "kubectl" : "ssh", command);
	remote->command = options->command_words.we_wordv;
	if (asprintf(&remote->agent, "%s%s fleet " AGENT_ACTION, given->sudo ? "sudo -n " : "",
		     given->tracectl) < 0) {
		remote->agent = NULL;
		return log_no_memory();
	}
	return 0;
}

/* Once and here, so that every host is asked for the same time. */
static int resolve_window(const struct window_options *given, struct window *window)
{
	int r = window_resolve(given, false, window) ?: window_place(given, 0, 0, window);
	uint64_t now = wall_time();

	if (r < 0)
		return r;
	if (window->last)
		*window = (struct window){now - MIN(now, window->last), now};
	if (window->since >= now)
		return log_error(EINVAL,
				 "That window begins at %s, which is still to come. 'fleet record "
				 "--start-at' waits for it.",
				 format_local_time(window->since).text);
	if (window->until > now && window->until != NO_END)
		log_warning(0, "The last %s of the window is still to come, and is left out.",
			    format_duration(window->until - now).text);
	window->until = MIN(window->until, now);
	return 0;
}

int fleet_options_parse(struct invocation *invocation, struct fleet_options *options)
{
	struct given given = {.tracectl = "tracectl"};
	int r;

	*options = (struct fleet_options){
		.fleet = {{.timeout = DEFAULT_TIMEOUT,
			   .max_silence = DEFAULT_SILENCE,
			   .interrupts = -1},
			  DEFAULT_PARALLEL,
			  .names = json_object_new_object()},
		.labels = json_object_new_object(),
		.record = {DEFAULT_RECORDING_DURATION, .request = json_object_new_object()},
	};
	if (!options->fleet.names)
		return log_no_memory();
	json_set_text(options->labels, "creator", caller_identify().name);
	while ((r = next_option(invocation, ":ho:fd:", long_options)) > 0)
		if (take_option(options, &given, r, optarg) < 0)
			return -EINVAL;
	r = r ?: take_action(invocation, options);
	if (r < 0 || options->action == FLEET_AGENT)
		return r;
	options->fleet.remote.socket = invocation->socket_is_given ? invocation->socket : NULL;
	r = check_combination(options, &given) ?: make_commands(options, &given);

	/* A second run has its times from the manifest, so that the same command line will do. */
	if (r < 0 || options->resume)
		return r;
	if (given.start_at)
		return recording_take_option(&options->record, OPTION_START_AT, given.start_at);
	return options->action == FLEET_SNAPSHOT ? resolve_window(&given.window, &options->window)
						 : 0;
}

void fleet_options_done(struct fleet_options *options)
{
	if (options->command_words.we_wordv)
		wordfree(&options->command_words);
	free(options->fleet.remote.agent);
	close_fd(options->fleet.remote.interrupts);
	json_object_put(options->fleet.remote.pods);
	json_object_put(options->fleet.manifest);
	json_object_put(options->fleet.names);
	json_object_put(options->labels);
	json_object_put(options->record.request);
}
