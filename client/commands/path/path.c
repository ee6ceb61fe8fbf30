/* SPDX-License-Identifier: MIT */

#include <errno.h>

#include "analysis/label.h"
#include "base/log.h"
#include "base/text.h"
#include "client/commands/path/chain.h"
#include "client/commands/path/subject.h"
#include "client/output/findings-json.h"
#include "client/output/findings.h"

enum {
	OPTION_SPAN = FIRST_OWN_OPTION,
	OPTION_STALL,
};

static const struct {
	const char *key, *words;
} subject_kinds[] = {
	[SUBJECT_WINDOW] = {"window", "All of its time"},
	[SUBJECT_COMMAND] = {"command", "The recorded command"},
	[SUBJECT_STALL] = {"stall", "The worst stall"},
	[SUBJECT_CANDIDATE] = {"candidate", "No certain stall, but a candidate"},
	[SUBJECT_SPAN] = {"span", "The slowest such span"},
};

struct path {
	struct subject subject;
	const struct overview *overview;
	const struct timeline *timeline;
	struct track *track;
	uint64_t start, end, wall_start;
};

struct thread_share {
	uint32_t serial;
	const struct thread_info *thread;
	uint64_t ns, run, reasons[N_REASONS];
	struct whereabouts *whereabouts; /* may be NULL */
};

struct step_printer {
	struct step held; /* the next may be more of the same */
	size_t count;
	struct id_table threads;
};

static void print_held_step(struct step_printer *printer)
{
	const struct step *step = &printer->held;
	json_object *entry;

	if (step->length == 0)
		return;
	entry = json_object_new_object();
	json_set_number(entry, "start_ns", step->start);
	json_set_number(entry, "tid", step->track->info->id.tid);
	json_set_text(entry, "name", step->track->info->name);
	json_set_text(entry, "state", state_name(step->state));
	json_set_text(entry, "reason", state_reason_name(step->state, step->reason));
	json_set_number(entry, "depth", step->depth);
	json_set_number(entry, "ns", step->length);
	print_json_list_entry(printer->count++, entry);
}

static int on_step(void *userdata, const struct step *step)
{
	struct step_printer *printer = userdata;
	struct thread_share *share = id_table_ensure(&printer->threads, step->track->serial);
	struct step *held = &printer->held;

	if (!share || whereabouts_add(&share->whereabouts, step) < 0)
		return -ENOMEM;
	share->thread = step->track->info;
	share->ns += step->length;
	if (step->state == TIME_RUN || step->state == TIME_SLEEP)
		*(step->state == TIME_RUN ? &share->run : &share->reasons[step->reason]) +=
			step->length;
	if (held->track == step->track && held->state == step->state &&
	    held->reason == step->reason && held->depth == step->depth) {
		held->length += step->length;
		return 0;
	}
	print_held_step(printer);
	*held = *step;
	return 0;
}

static int compare_shares(const void *a, const void *b)
{
	const struct thread_share *first = a, *second = b;

	return COMPARE(second->ns, first->ns) ?: COMPARE(first->serial, second->serial);
}

/* Where it spent most of its time, if it did so in one state. */
static const char *main_function(const struct thread_share *share)
{
	enum sleep_reason reason = main_reason(share->reasons);
	uint64_t most = MAX(share->run, share->reasons[reason]);
	const struct code code = whereabouts_code(
		share->whereabouts, most == share->run ? TIME_RUN : TIME_SLEEP, reason, most);

	return most > share->ns / 2 ? code_function(&code) : NULL;
}

static int print_thread_list(const struct id_table *threads)
{
	CLEANUP(free) struct thread_share *list = calloc(threads->count + 1, sizeof(*list));
	const struct thread_share *share;
	size_t count = 0;

	if (!list)
		return -ENOMEM;
	ID_TABLE_FOREACH(share, threads)
		list[count++] = *share;
	qsort(list, count, sizeof(*list), compare_shares);
	print_json_list_start("threads");
	for (size_t i = 0; i < count; i++) {
		json_object *entry = thread_to_json(list[i].thread);

		json_set_number(entry, "ns", list[i].ns);
		json_set_text(entry, "function", main_function(&list[i]));
		print_json_list_entry(i, entry);
	}
	print_json_list_end();
	return 0;
}

static int print_as_json(const struct path *path)
{
	CLEANUP(json_object_put) json_object *head = json_object_new_object();
	struct step_printer printer = {.threads = ID_TABLE(struct thread_share)};
	const struct thread_share *share;
	int r;

	json_set_text(head, "host", json_get_text(path->overview->header, "host"));
	json_set_text(head, "follows", subject_kinds[path->subject.kind].key);
	json_set_thread(head, path->track->info);
	json_set_time(head, "time", path->wall_start);
	json_set_number(head, "start_ns", path->start);
	json_set_number(head, "duration_ns", path->end - path->start);
	print_json_start(head);
	print_json_list_start("steps");
	r = path_walk(path->timeline, path->track, path->start, path->end, SIZE_MAX,
		      &(struct path_visitor){on_step, NULL, &printer});
	print_held_step(&printer);
	print_json_list_end();
	r = r ?: print_thread_list(&printer.threads);
	print_json_end();
	ID_TABLE_FOREACH(share, &printer.threads)
		whereabouts_free(share->whereabouts);
	id_table_clear(&printer.threads);
	return r < 0 ? log_no_memory() : 0;
}

static int print_as_text(const struct path *path, size_t limit)
{
	printf("%s: ", subject_kinds[path->subject.kind].words);
	print_escaped(stdout, thread_label(path->track->info).text);
	printf(", %s from %s.%s\n", format_duration(path->end - path->start).text,
	       format_moment(path->wall_start, path->start).text,
	       path->subject.has_stall ? " It had a stall, which --stall follows." : "");
	if (path->overview->is_partial)
		puts("The trace holds only part of the schedule, so most of the path is unknown.");
	else if (!path->overview->has_wakeups)
		puts("The trace has no wakeups, so the path cannot leave this thread.");
	putchar('\n');
	return print_chain(path->timeline, path->track, path->start, path->end, limit);
}

static int follow(struct query *query, const char *span, bool wants_stall, bool json)
{
	CLEANUP(timeline_free) struct timeline *timeline = NULL;
	CLEANUP(analysis_free) struct analysis *analysis = NULL;
	struct path path = {};
	const struct subject *subject = &path.subject;
	int r;

	if (source_has_several_hosts(query->source))
		return log_error(EINVAL, "A path stays on one host. Give that host's file.");
	r = find_subject(query, span, wants_stall, &path.subject);
	if (r < 0)
		return r;
	if (analysis_new(&analysis) < 0 || timeline_new(analysis, subject->since, &timeline) < 0)
		return log_no_memory();
	timeline_keep_sightings(timeline);
	r = query_analyse_until(query, analysis, MAX(subject->until, subject->until + READ_BEYOND));
	if (r < 0)
		return r;
	analysis_stop(analysis);

	path.overview = analysis_overview(analysis);
	path.timeline = timeline;
	path.track = timeline_find(timeline, subject->tid, subject->since);
	if (!path.track)
		return log_error(ESRCH, "Thread %u has no time in that window.", subject->tid);
	path.start = MAX(subject->since, path.track->start);
	path.end = CLAMP(subject->until, path.start, path.track->end);
	path.wall_start = path.overview->wall_offset ? path.start + path.overview->wall_offset : 0;
	return json ? print_as_json(&path) : print_as_text(&path, query->limit);
}

static int run(struct invocation *invocation)
{
	static const struct option options[] = {
		{"span", required_argument, NULL, OPTION_SPAN},
		{"stall", no_argument, NULL, OPTION_STALL},
		LIMIT_OPTION,
		WINDOW_OPTIONS,
		CLOCK_RATE_OPTION,
		WHO_OPTIONS,
		COMMON_OPTIONS,
	};
	CLEANUP(query_done) struct query query = {};
	const char *span = NULL;
	bool wants_stall = false;
	int r;

	while ((r = next_option(invocation, ":h" WHO_SHORT_OPTIONS, options)) > 0)
		if (r == OPTION_SPAN)
			span = optarg;
		else if (r == OPTION_STALL)
			wants_stall = true;
		else if (query_take_option(&query, r, optarg) < 0)
			return EXIT_USAGE;
	if (r == 0 && span && wants_stall)
		r = log_error(EINVAL, "Give only one of --span and --stall.");
	r = r < 0 ? EXIT_USAGE : query_open(&query, invocation, true);
	return r != EXIT_SUCCESS
		       ? r
		       : query_status(&query, follow(&query, span, wants_stall, invocation->json));
}

const struct command path_command = {
	.name = "path",
	.summary = "Show the critical path of a thread, a stall, a span or a command",
	.arguments = "[OPTION...] [FILE...]",
	.help = "It follows one of the chosen threads through the window: that with the\n"
		"worst stall, or else the busiest. With none chosen, it follows the command\n"
		"that was recorded, or else the worst stall.\n\n" QUERY_HELP
		"      --stall               Follow only the worst stall\n"
		"      --span NAME           Follow the slowest span of this name\n"
		"      --limit N|all         How many rows there are\n",
	.run = run,
};
