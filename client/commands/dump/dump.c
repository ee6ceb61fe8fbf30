/* SPDX-License-Identifier: MIT */

#include <errno.h>

#include "base/log.h"
#include "client/commands/dump/line.h"
#include "client/input/manifest.h"
#include "client/input/query.h"
#include "client/input/trace-input.h"

enum {
	OPTION_WALL_CLOCK = FIRST_OWN_OPTION
};

struct dump {
	struct query query;
	struct line_printer printer;
	bool wants_wall_clock, lacks_wall_clock, has_matched;
	struct event_counts counts;
	struct sched_state state;
	/* A file's header and topology come before its clock, and wait here for it. */
	struct event held[2];
	size_t n_held;
};

static bool is_chosen(const struct dump *dump, uint32_t tid)
{
	const struct thread_slot *thread = sched_state_thread(&dump->state, tid);

	return thread && selector_matches(&dump->query.selector, thread->info);
}

/* Gaps are always shown, since a chosen thread's events may be missing there. */
static bool is_shown(struct dump *dump, const struct event *event)
{
	bool matches;

	if (!dump->query.selector.criteria)
		return true;
	switch (event->kind) {
	case EVENT_THREAD:
		matches = selector_matches(&dump->query.selector, event->thread);
		dump->has_matched |= matches;
		return matches;
	case EVENT_SWITCH:
		return is_chosen(dump, event->change.prev) || is_chosen(dump, event->change.next);
	case EVENT_WAKEUP:
		return is_chosen(dump, event->wakeup.tid) ||
		       (event->wakeup.waker_kind == WAKER_THREAD &&
			is_chosen(dump, event->wakeup.waker));
	case EVENT_MIGRATION:
	case EVENT_BUDGET:
	case EVENT_STACK:
	case EVENT_APP:
		return is_chosen(dump, event->tids[0]);
	case EVENT_GAP:
	case EVENT_GAP_END:
	case EVENT_LOSS:
		return true;
	case EVENT_INTERRUPT:
	case EVENT_THROTTLE:
	case EVENT_STEAL:
	case EVENT_FREQUENCY:
	case EVENT_THREAD_GONE:
	case EVENT_CATEGORIES:
	case EVENT_CLOCK:
	case EVENT_TOPOLOGY:
	case EVENT_FILE_BEGIN:
	case EVENT_FILE_END:
		break;
	}
	return false;
}

static void print_held(struct dump *dump)
{
	for (size_t i = 0; i < dump->n_held; i++)
		print_event_line(&dump->printer, &dump->held[i]);
	events_unref(dump->held, dump->n_held);
	dump->n_held = 0;
}

/* Returns whether it has kept the event for later. */
static bool follow_clock(struct dump *dump, const struct event *event)
{
	if (event->kind == EVENT_CLOCK || event->kind == EVENT_FILE_BEGIN)
		dump->printer.wall_offset =
			event->kind == EVENT_CLOCK ? event->wall_time - event->time : 0;
	if (!dump->printer.wall_offset && dump->n_held < ELEMENTS(dump->held) &&
	    (event->kind == EVENT_FILE_BEGIN || event->kind == EVENT_TOPOLOGY)) {
		dump->held[dump->n_held] = *event;
		if (is_shown(dump, event))
			events_ref(&dump->held[dump->n_held++], 1);
		return true;
	}
	print_held(dump);
	dump->lacks_wall_clock |= !dump->printer.wall_offset && event_is_occurrence(event);
	return false;
}

static int print_events(void *userdata, const struct event *events, size_t count)
{
	struct dump *dump = userdata;

	event_counts_add(&dump->counts, events, count);
	for (const struct event *event = events; event < events + count; event++) {
		if (event->kind == EVENT_FILE_BEGIN)
			sched_state_reset(&dump->state);
		if (!(dump->wants_wall_clock && follow_clock(dump, event)) && is_shown(dump, event))
			print_event_line(&dump->printer, event);
		if (sched_state_apply(&dump->state, event) < 0)
			return log_no_memory();
	}
	return ferror(stdout) ? -EIO : 0;
}

static int finish(struct dump *dump, int result)
{
	print_held(dump);
	fflush(stdout);
	if (dump->counts.lost > 0)
		log_warning(0, "%s. 'tracectl info' lists the gaps.",
			    format_loss(dump->counts.lost).text);
	if (dump->counts.app_lost > 0)
		log_warning(0, "Programs lost %s of their events.",
			    format_count(dump->counts.app_lost).text);
	if (dump->lacks_wall_clock)
		log_warning(0, "Where the trace does not tell the time of day, times are seconds "
			       "since boot.");
	if (result >= 0 && dump->query.selector.criteria && !dump->has_matched)
		return log_no_match(&dump->query);
	return result;
}

/* Whole, and not joined into one stream: each file of a directory shows as it is stored. */
static int dump_as_stored(struct dump *dump, const char *path, uint64_t clock_rate)
{
	struct input_report input;
	int r = read_traces(path, print_events, dump,
			    (struct read_options){.clock_rate = clock_rate}, &input);

	return finish(dump, r) < 0 || input.corrupt ? EXIT_FAILURE : EXIT_SUCCESS;
}

static int parse_and_dump(struct invocation *invocation, struct dump *dump)
{
	static const struct option options[] = {
		{"wall-clock", no_argument, NULL, OPTION_WALL_CLOCK},
		WINDOW_OPTIONS,
		CLOCK_RATE_OPTION,
		WHO_OPTIONS,
		COMMON_OPTIONS,
	};
	struct query *query = &dump->query;
	bool has_window;
	int r;

	while ((r = next_option(invocation, ":h" WHO_SHORT_OPTIONS, options)) > 0)
		if (r == OPTION_WALL_CLOCK)
			dump->wants_wall_clock = true;
		else if (query_take_option(query, r, optarg) < 0)
			return EXIT_USAGE;
	if (r < 0)
		return EXIT_USAGE;
	dump->printer.json = invocation->json;
	has_window = window_is_given(&query->window) || query->window.until || query->window.length;
	if (invocation->argc - optind == 1 && !has_window && !query->who &&
	    !manifest_exists(invocation->argv[optind]))
		return dump_as_stored(dump, invocation->argv[optind], invocation->clock_rate);

	/* Whoever asks by the time of day is answered in it. */
	dump->wants_wall_clock |= query->window.since || query->window.around;
	r = query_open(query, invocation, false);
	return r != EXIT_SUCCESS
		       ? r
		       : query_status(query, finish(dump, query_read(query, print_events, dump)));
}

static int run(struct invocation *invocation)
{
	struct dump dump = {.printer.state = &dump.state};
	int status;

	sched_state_init(&dump.state);
	status = parse_and_dump(invocation, &dump);
	sched_state_reset(&dump.state);
	query_done(&dump.query);
	return status;
}

const struct command dump_command = {
	.name = "dump",
	.summary = "Print a trace's events, one on each line",
	.arguments = "[OPTION...] [FILE...]",
	.help = QUERY_HELP
	"      --wall-clock          Show local times, not seconds since boot; so do --since\n"
	"                            and --around\n",
	.run = run,
};
