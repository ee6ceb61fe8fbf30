/* SPDX-License-Identifier: MIT */

#include <fnmatch.h>

#include "base/log.h"
#include "client/commands/profile/files.h"
#include "client/commands/profile/functions.h"
#include "client/input/query.h"
#include "client/output/findings.h"
#include "client/output/output.h"
#include "client/output/table.h"

#define DEFAULT_ROWS 20
#define HOW_TO_GET_STACKS "Record with 'tracectl record --stacks', or set Stacks= in tracerd.conf."

enum {
	OPTION_STATE = FIRST_OWN_OPTION,
	OPTION_FORMAT,
};

/* The first is the default. */
static const struct state_choice {
	const char *name;
	unsigned states;
	bool is_mixed;
} state_choices[] = {
	{"working", PROFILE_WORKING, true},
	{"running", PROFILE_RUNNING},
	{"waiting", PROFILE_WAITING},
	{"blocked", PROFILE_BLOCKED},
	{"asleep", PROFILE_BLOCKED | PROFILE_IDLE},
	{"all",
	 PROFILE_RUNNING | PROFILE_WAITING | PROFILE_BLOCKED | PROFILE_IDLE | PROFILE_UNKNOWN,
	 true},
};

static const struct profile_format {
	const char *name, *paths; /* the second is an extended glob */
	int (*write)(const struct profile_view *view, FILE *out);
} formats[] = {
	{"html", "*.@(html|htm)?(.gz|.zst)", write_flame_graph},
	{"folded", "@(-|*.@(folded|collapsed|txt)?(.gz|.zst))", write_folded},
	{"pprof", "*.@(pb|pprof)?(.gz)", write_pprof},
};

struct request {
	struct query query;
	const struct state_choice *state;
	const struct profile_format *format;
	const char *path;
	bool force, json;
};

static int write_file(const struct request *request, const struct profile_view *view,
		      struct output *output)
{
	CLEANUP(free) char *bytes = NULL;
	size_t size;
	FILE *out = open_memstream(&bytes, &size);
	int r = out ? request->format->write(view, out) : -ENOMEM;

	if (!out || fclose(out) != 0 || r < 0)
		return log_no_memory();
	r = output_write(output, bytes, size) ?: output_finish(output);
	if (r < 0 || output_is_stdout(output))
		return r;
	if (request->json)
		return print_functions_as_json(view, request->query.limit ?: SIZE_MAX);
	log_info("%s", profile_view_summary(view).text);
	log_info("Wrote %s (%s).", output_path(output), format_size(output_size(output)).text);
	return 0;
}

static void explain_what_is_missing(const struct profile_view *view,
				    const struct state_choice *state)
{
	fflush(stdout);
	if (view->profile->idle_left_out > 0 && state == state_choices)
		log_info("%s of idle sleep is left out. '--state all' has it.",
			 format_duration(view->profile->idle_left_out).text);
	if (view->n_samples == 0 && view->time[TIME_RUN] > 0)
		log_warning(
			0, "There are no samples of these threads as they ran. " HOW_TO_GET_STACKS);
	else if (view->without_stack > view->total / 10)
		log_warning(0,
			    "%s of the time has no stack. A sleep has none if it was short, or had "
			    "not ended%s.",
			    format_share(view->without_stack, view->total).text,
			    view->overview->stacks_skipped ? ", or if its CPU had spent its budget"
							   : "");
	if (view->overview->stacks_skipped > 0)
		log_info("The budgets skipped %s, among all threads.",
			 format_counted(view->overview->stacks_skipped, "stack").text);
	warn_of_blind_spots(view->overview, "stack");
}

static int make_profile(const struct request *request)
{
	const struct caller caller = caller_identify();
	CLEANUP(output_free) struct output *output = NULL;
	CLEANUP(profiler_free) struct profiler *profiler = NULL;
	CLEANUP(analysis_free) struct analysis *analysis = NULL;
	struct profile_view view = {.state = request->state->name,
				    .is_mixed = request->state->is_mixed};
	size_t limit = request->query.limit;
	int r = request->path ? output_open(request->path, request->force, &caller, &output) : 0;

	if (r < 0)
		return r;
	if (analysis_new(&analysis) < 0 ||
	    profiler_new(analysis, &request->query.selector, request->state->states, &profiler) < 0)
		return log_no_memory();
	r = query_analyse(&request->query, analysis);
	if (r < 0)
		return r;
	view.overview = analysis_overview(analysis);
	view.profile = profiler_finish(profiler);
	if (!view.profile)
		return log_no_memory();
	if (!view.profile->has_matched && request->query.selector.criteria)
		return log_no_match(&request->query);
	if (view.profile->n_seen == 0)
		return log_error(
			ENODATA,
			"There are no stacks of these threads in that time. " HOW_TO_GET_STACKS);

	format_moments_for(view.overview->duration);
	profile_view_add_up(&view);
	r = output          ? write_file(request, &view, output)
	    : request->json ? print_functions_as_json(&view, limit ?: SIZE_MAX)
			    : print_functions(&view, limit ?: DEFAULT_ROWS);
	if (r >= 0)
		explain_what_is_missing(&view, request->state);
	return r;
}

static int take_option(struct request *request, int code, const char *text)
{
	switch (code) {
	case 'o':
		request->path = text;
		return output_check_option(text);
	case 'f':
		request->force = true;
		return 0;
	case OPTION_STATE:
		for (request->state = state_choices;
		     request->state < state_choices + ELEMENTS(state_choices); request->state++)
			if (strcmp(text, request->state->name) == 0)
				return 0;
		return log_error(
			EINVAL,
			"--state: '%s' is not running, waiting, blocked, asleep, working or all.",
			text);
	case OPTION_FORMAT:
		for (request->format = formats; request->format < formats + ELEMENTS(formats);
		     request->format++)
			if (strcmp(text, request->format->name) == 0)
				return 0;
		return log_error(EINVAL, "--format: '%s' is not html, folded or pprof.", text);
	default:
		return query_take_option(&request->query, code, text);
	}
}

static int choose_format(struct request *request)
{
	if (request->format && !request->path)
		request->path = "-";
	for (size_t i = 0; request->path && !request->format && i < ELEMENTS(formats); i++)
		if (fnmatch(formats[i].paths, request->path, FNM_EXTMATCH | FNM_CASEFOLD) == 0)
			request->format = &formats[i];
	if (request->path && !request->format)
		return log_error(EINVAL,
				 "%s does not end in .html, .folded or .pb.gz. Give --format.",
				 request->path);
	if (request->json && request->path && strcmp(request->path, "-") == 0)
		return log_error(EINVAL, "Standard output cannot take both --json and the %s file.",
				 request->format->name);
	return 0;
}

static int parse_and_profile(struct invocation *invocation, struct request *request)
{
	static const struct option options[] = {
		{"state", required_argument, NULL, OPTION_STATE},
		{"output", required_argument, NULL, 'o'},
		{"format", required_argument, NULL, OPTION_FORMAT},
		{"force", no_argument, NULL, 'f'},
		LIMIT_OPTION,
		WINDOW_OPTIONS,
		CLOCK_RATE_OPTION,
		WHO_OPTIONS,
		COMMON_OPTIONS,
	};
	int r;

	while ((r = next_option(invocation, ":ho:f" WHO_SHORT_OPTIONS, options)) > 0)
		if (take_option(request, r, optarg) < 0)
			return EXIT_USAGE;
	request->json = invocation->json;
	r = r < 0 || choose_format(request) < 0 ? EXIT_USAGE
						: query_open(&request->query, invocation, false);
	return r != EXIT_SUCCESS ? r : query_status(&request->query, make_profile(request));
}

static int run(struct invocation *invocation)
{
	struct request request = {.state = state_choices};
	int status = parse_and_profile(invocation, &request);

	query_done(&request.query);
	return status;
}

const struct command profile_command = {
	.name = "profile",
	.summary = "Show in which functions threads ran, waited and slept, or draw a flame graph",
	.arguments = "[OPTION...] [FILE...]",
	.help = QUERY_HELP
	"      --state WHICH         running, waiting for a CPU, blocked, or those three: working\n"
	"                            asleep and all have idle sleeps too (working)\n"
	"  -o, --output FILE         Write a flame graph (x.html), folded stacks (x.folded, or -)\n"
	"                            or pprof (x.pb.gz)\n"
	"      --format NAME         html, folded or pprof, whatever FILE is called\n"
	"  -f, --force               Replace FILE if it exists\n"
	"      --limit N|all         How many functions to print (20)\n",
	.run = run,
};
