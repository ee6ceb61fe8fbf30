/* SPDX-License-Identifier: MIT */

#include "client/input/query.h"

#include <errno.h>
#include <string.h>

#include "base/log.h"
#include "base/units.h"

#include "stream/handoff.h"

static const char *option_name(int code)
{
	static const struct option options[] = {WHO_OPTIONS};
	const struct option *option = options;

	while (option->val != code)
		option++;
	return option->name;
}

static int take_limit(struct query *query, const char *text)
{
	int64_t limit = INT32_MAX;

	if (strcmp(text, "all") != 0 && (parse_integer(text, &limit) < 0 || limit < 1))
		return log_error(EINVAL, "--limit: '%s' is neither a number of rows nor 'all'.",
				 text);
	query->limit = limit;
	return 0;
}

int query_take_option(struct query *query, int code, const char *text)
{
	int r;

	if (window_take_option(&query->window, code, text))
		return 0;
	if (code == OPTION_LIMIT)
		return take_limit(query, text);
	r = selector_add(&query->selector, code - OPTION_WHO, text);
	if (r == -EINVAL)
		return log_error(r, "--%s: '%s' is not %s.", option_name(code), text,
				 code == OPTION_WHO + BY_TID || code == OPTION_WHO + BY_PID
					 ? "an id"
					 : "a name");
	return r < 0 ? log_no_memory() : 0;
}

int query_open(struct query *query, const struct invocation *invocation, bool again)
{
	char *const *paths = invocation->argv + optind;
	size_t n_paths = invocation->argc - optind;
	bool whole = n_paths > 0 && !window_is_given(&query->window);

	struct window window;

	if (n_paths == 1 && !strpbrk(*paths, "/.") && access(*paths, F_OK) < 0)
		query->stray_word = *paths;
	if (window_resolve(&query->window, n_paths == 0, &window) < 0)
		return EXIT_USAGE;
	if (source_open(&(struct source_request){invocation->socket, paths, n_paths, NULL,
						 whole ? NULL : &window, &query->window, again},
			&query->source) < 0)
		return EXIT_FAILURE;
	return EXIT_SUCCESS;
}

/* An observer may fail for its output, which the program reports as it exits. */
static int log_if_exhausted(int result)
{
	if (result == ERROR_ANALYSED_THREADS)
		return log_error(result, "Cannot analyse the trace: %m.");
	return result == -ENOMEM ? log_no_memory() : result;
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
	int r = source_read(query->source, analyse, &(struct reading){analysis, time});

	return MIN(r, 0);
}

int query_analyse(const struct query *query, struct analysis *analysis)
{
	return query_analyse_until(query, analysis, UINT64_MAX);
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
	r = source_read(query->source, hand_off, handoff);
	last = handoff_finish(handoff);
	return r ?: log_if_exhausted(last);
}

int log_no_match(const struct query *query)
{
	char given[512] = "";
	size_t length = 0;

	for (const struct criterion *at = query->selector.criteria; at && length < sizeof(given);
	     at = at->next)
		length += snprintf(given + length, sizeof(given) - length, " --%s %s",
				   option_name(OPTION_WHO + (int)at->kind), at->text);
	return log_error(ESRCH,
			 "No thread that matches%s ran or waited in that time. To see those that "
			 "did, run 'tracectl report' with '--by thread' or '--by cgroup'.",
			 given);
}

int query_report(const struct query *query, const struct report_options *options,
		 struct report **ret)
{
	CLEANUP(report_free) struct report *report = NULL;
	struct report_options with_hosts = *options;
	const struct cgroup_account *cgroup;
	int r;

	with_hosts.with_hosts = true;
	if (report_new(&with_hosts, &report) < 0)
		return log_no_memory();
	r = analyse_while_reading(query, report_analysis(report));
	if (r < 0)
		return r;
	for (cgroup = report_cgroups(report); cgroup && !cgroup->selected;)
		cgroup = cgroup->next;
	if (!cgroup && query->selector.criteria)
		return log_no_match(query);
	*ret = TAKE(report);
	return 0;
}

int query_status(const struct query *query, int result)
{
	if (result == -ENOENT && query->stray_word)
		log_info("To choose threads, give --unit %s or --comm %s.", query->stray_word,
			 query->stray_word);
	return result < 0 || source_is_corrupt(query->source) ? EXIT_FAILURE : EXIT_SUCCESS;
}

void query_done(struct query *query)
{
	selector_done(&query->selector);
	source_free(TAKE(query->source));
}
