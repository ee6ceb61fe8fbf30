/* SPDX-License-Identifier: MIT */

#include "client/input/query.h"

#include <errno.h>
#include <string.h>

#include "base/limits.h"
#include "base/log.h"
#include "base/timestamp.h"
#include "base/units.h"
#include "client/output/findings.h"
#include "stream/handoff.h"

static int take_limit(struct query *query, const char *text)
{
	int64_t limit = NO_LIMIT;

	if (strcmp(text, "all") != 0 && (parse_integer(text, &limit) < 0 || limit < 1))
		return log_error(EINVAL, "--limit: '%s' is neither a number of rows nor 'all'.",
				 text);
	query->limit = limit;
	return 0;
}

int query_take_option(struct query *query, int code, const char *text)
{
	if (window_take_option(&query->window, code, text))
		return 0;
	if (code == OPTION_LIMIT)
		return take_limit(query, text);
	if (code == OPTION_SOURCE) {
		query->source_option = text;
		return strcmp(text, "events") == 0 || strcmp(text, "summaries") == 0
			       ? 0
			       : log_error(EINVAL,
					   "--source: '%s' is neither events nor summaries.", text);
	}
	return who_take_option(&query->who, &query->selector, code, text);
}

enum summary_use query_summary_use(const struct query *query)
{
	if (!query->source_option)
		return query->summaries;
	return strcmp(query->source_option, "events") == 0 ? SUMMARIES_NEVER : SUMMARIES_ONLY;
}

/* A FILE that is not there, and is not spelled like one, may be meant as in "why nginx". */
static int refuse_stray_words(char *const *paths, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		const char *word = paths[i];

		if (strpbrk(word, "/.") || strcmp(word, "-") == 0 || access(word, F_OK) == 0 ||
		    errno != ENOENT)
			continue;
		log_error(ENOENT, "Cannot read %s: %m", word);
		if (!word[strspn(word, "0123456789,")])
			log_info("To choose a process, give --pid %s.", word);
		else if (timestamp_lacks_date(word))
			log_info("To choose a time, give --around %s.", word);
		else
			log_info("To choose threads, give --unit %s or --process %s.", word, word);
		return -ENOENT;
	}
	return 0;
}

int query_open(struct query *query, const struct invocation *invocation, bool again)
{
	char *const *paths = invocation->argv + optind;
	size_t n_paths = invocation->argc - optind;
	bool whole = n_paths > 0 && !window_is_given(&query->window);
	struct window window;
	int r;

	if (window_resolve(&query->window, n_paths == 0, &window) < 0)
		return EXIT_USAGE;
	if (refuse_stray_words(paths, n_paths) < 0)
		return EXIT_FAILURE;
	r = source_open(&(struct source_request){invocation->socket, paths, n_paths, NULL,
						 whole ? NULL : &window, &query->window, again,
						 query_summary_use(query), invocation->clock_rate},
			&query->source);
	return r < 0 ? EXIT_FAILURE : EXIT_SUCCESS;
}

/* An observer may fail for its output, which the program reports as it exits. */
static int log_if_exhausted(int result)
{
	if (result == ERROR_ANALYSED_THREADS || result == ERROR_MANY_STACKS)
		return log_error(result, "Cannot analyse the trace: %m.");
	if (result == ERROR_MANY_INTERVALS)
		return log_error(result, "Cannot divide the trace: %m.");
	return result == -ENOMEM ? log_no_memory() : result;
}

struct watched_sink {
	const struct query *query;
	event_sink_fn sink;
	void *userdata;
};

static int watch_events(void *userdata, const struct event *events, size_t count)
{
	const struct watched_sink *watched = userdata;

	if (who_see_events(watched->query->who, &watched->query->selector, events, count) < 0)
		return log_no_memory();
	return watched->sink(watched->userdata, events, count);
}

int query_read(const struct query *query, event_sink_fn sink, void *userdata)
{
	return source_read(query->source, watch_events,
			   &(struct watched_sink){query, sink, userdata});
}

struct reading {
	struct analysis *analysis;
	uint64_t until;
};

static int analyse(void *userdata, const struct event *events, size_t count)
{
	const struct reading *reading = userdata;
	size_t wanted = count;

	while (wanted > 0 && events[wanted - 1].time > reading->until)
		wanted--;
	return log_if_exhausted(analysis_write(reading->analysis, events, wanted))
		       ?: wanted < count ? SINK_SATISFIED
					 : 0;
}

int query_analyse_until(const struct query *query, struct analysis *analysis, uint64_t time)
{
	int r = query_read(query, analyse, &(struct reading){analysis, time});

	return MIN(r, 0);
}

static int keep_summary(void *userdata, struct summary **summary)
{
	struct query *query = userdata;

	who_see_summary(query->who, *summary);
	(*summary)->next = query->loaded;
	query->loaded = TAKE(*summary);
	return 0;
}

int query_load_summaries(struct query *query)
{
	return query->loaded
		       ? 0
		       : source_read_summaries(query->source, &(struct summary_reading){
								      &query->selector, .pieces = 1,
								      keep_summary, query});
}

static void forget_summaries(struct query *query)
{
	for (struct summary *next; query->loaded; query->loaded = next) {
		next = query->loaded->next;
		summary_free(query->loaded);
	}
}

void query_choose_host(struct query *query, const char *name)
{
	forget_summaries(query);
	source_choose_host(query->source, name);
}

static int add_hosts_without_events(const struct query *query, struct analysis *analysis)
{
	int r = 0;

	for (struct summary *at = query->loaded; at && r >= 0; at = at->next) {
		const struct event stream[] = {{0, EVENT_FILE_BEGIN, .header = at->header},
					       {0, EVENT_FILE_END, .complete = true}};

		r = at->is_taken ? 0 : analysis_write(analysis, stream, ELEMENTS(stream));
	}
	for (struct summary *at = query->loaded; at; at = at->next)
		at->is_taken = false;
	return log_if_exhausted(r);
}

int query_analyse(const struct query *query, struct analysis *analysis)
{
	return query_analyse_until(query, analysis, UINT64_MAX)
		       ?: add_hosts_without_events(query, analysis);
}

static int hand_off(void *userdata, const struct event *events, size_t count)
{
	return log_if_exhausted(handoff_write(userdata, events, count));
}

static int analyse_while_reading(const struct query *query, struct analysis *analysis)
{
	struct handoff *handoff;
	int r, last;

	if (handoff_new(analysis_write, analysis, &handoff) < 0)
		return query_analyse(query, analysis);
	r = query_read(query, hand_off, handoff);
	last = handoff_finish(handoff);
	return r ?: log_if_exhausted(last) ?: add_hosts_without_events(query, analysis);
}

int log_no_match(const struct query *query)
{
	return who_log_no_match(query->who, &query->selector);
}

static int add_to_intervals(void *userdata, struct summary **summary)
{
	return log_if_exhausted(intervals_add_summary(userdata, *summary));
}

int query_report(struct query *query, const struct report_options *options, struct report **ret)
{
	CLEANUP(report_free) struct report *report = NULL;
	struct report_options with_hosts = *options;
	const struct cgroup_account *cgroup;
	const struct overview *overview;
	int r = query_load_summaries(query);

	if (r < 0)
		return r;
	with_hosts.with_hosts = true;
	with_hosts.summaries = query->loaded;
	if (query->limit)
		with_hosts.max_exited =
			CLAMP(2 * query->limit, options->max_exited ?: DEFAULT_MAX_EXITED,
			      MAX_ANALYSED_THREADS);
	if (report_new(&with_hosts, &report) < 0)
		return log_no_memory();
	if (options->every)
		r = source_read_summaries(query->source,
					  &(struct summary_reading){&query->selector,
								    .on_summary = add_to_intervals,
								    report_intervals(report)});
	r = r ?: analyse_while_reading(query, report_analysis(report));
	if (r < 0)
		return r;
	for (cgroup = report_cgroups(report); cgroup && !cgroup->selected;)
		cgroup = cgroup->next;
	if (!cgroup && query->selector.criteria)
		return log_no_match(query);
	overview = analysis_overview(report_analysis(report));
	format_moments_for(overview->duration / MAX(overview->n_hosts, 1));
	*ret = TAKE(report);
	return 0;
}

int query_status(const struct query *query, int result)
{
	if (result >= 0)
		who_log_advice(query->who);
	return result < 0 || source_is_corrupt(query->source) ? EXIT_FAILURE : EXIT_SUCCESS;
}

void query_done(struct query *query)
{
	selector_done(&query->selector);
	who_free(TAKE(query->who));
	source_free(TAKE(query->source));
	forget_summaries(query);
}
