/* SPDX-License-Identifier: MIT */

#include "client/commands/fleet/agent.h"

#include <errno.h>
#include <signal.h>
#include <string.h>

#include "base/log.h"
#include "base/timestamp.h"
#include "client/commands/fleet/protocol.h"
#include "client/commands/fleet/spool.h"
#include "client/input/daemon-link.h"
#include "client/input/history-input.h"
#include "client/input/source.h"
#include "client/output/stall-guard.h"
#include "control/protocol.h"
#include "history/excerpt.h"
#include "model/labels.h"

/* A connection can break without a sign, and must not leave us holding the rotating files. */
#define LEAST_PATIENCE NS_PER_MINUTE
/* A longer window's are added up, so that a week of a hundred hosts stays small. */
#define MAX_SUMMARIES 72

struct request {
	json_object *message;
	const char *socket, *id;
	struct window window;
};

struct transfer {
	struct excerpt excerpt;
	struct coverage coverage;
	struct compressor *compressor;
};

struct survey {
	struct coverage coverage;
	struct event_counts counts;
	uint64_t time; /* of the window that it holds */
};

static int send_line(const char *line, const void *data, size_t size)
{
	if (!line)
		return log_no_memory();
	/* main() reports this failure. */
	if (puts(line) < 0 || fwrite(data, 1, size, stdout) != size || fflush(stdout) != 0)
		return -EIO;
	stall_guard_feed();
	return 0;
}

static int send_data(void *userdata, const void *data, size_t size)
{
	char line[48];

	snprintf(line, sizeof(line), "{\"data\":%zu}", size);
	return send_line(line, data, size);
}

static int send_summary_data(void *userdata, const void *data, size_t size)
{
	char line[64];

	snprintf(line, sizeof(line), "{\"data\":%zu,\"summary\":true}", size);
	return send_line(line, data, size);
}

static int send_summary(void *userdata, struct summary **summary)
{
	struct summary **last = userdata;

	summary_free(*last);
	*last = TAKE(*summary);
	return summary_file_write(*last, send_summary_data, NULL);
}

/* For the part of the window whose events are gone. The caller frees *ret_last, if there is one. */
static int send_summaries(const struct request *request, json_object *reply,
			  struct summary **ret_last)
{
	CLEANUP(source_free) struct source *source = NULL;
	int r = source_open(&(struct source_request){request->socket, .window = &request->window,
						     .summaries = SUMMARIES_FOR_EXPIRED},
			    &source);
	struct summary_reach reach;

	r = r
		    ?: source_read_summaries(source,
					     &(struct summary_reading){.whole = true,
								       .pieces = MAX_SUMMARIES,
								       send_summary,
								       ret_last});
	if (r < 0 || !*ret_last)
		return r;
	reach = source_summary_reach(source);
	json_set_number(reply, "summarized_ns", reach.last.end - reach.first.start);
	log_warning(0, "Summaries stand for the time from %s to %s.",
		    format_local_time(reach.first.start).text,
		    format_local_time(reach.last.end).text);
	return 0;
}

/* Every host that has answered has a trace, if only one that says who it is. */
static int send_empty_trace(struct transfer *transfer, const struct summary *summary)
{
	const struct event events[] = {{1, EVENT_FILE_BEGIN, .header = summary->header},
				       {1, EVENT_CLOCK, .wall_time = summary->extent.end}};

	return excerpt_write(&transfer->excerpt, events, ELEMENTS(events));
}

static int tell_time(const struct request *request, json_object *reply)
{
	json_set_number(reply, "time_ns", wall_time());
	return 0;
}

static int tell_status(const struct request *request, json_object *reply)
{
	json_object *status = NULL;
	int r = daemon_call(request->socket, INTERFACE ".GetStatus", &status);

	json_set(reply, "status", status);
	return r;
}

static int arm(const struct request *request, json_object *reply)
{
	json_object *parameters = json_get(request->message, "record", json_type_object);
	bool in_time = wall_time() < request->window.since;

	if (!parameters)
		return log_error(EBADMSG, "The request does not say what to record.");
	json_set_bool(reply, "armed", in_time);
	return in_time ? spool_arm(request->id, request->socket, parameters, &request->window) : 0;
}

static int begin_file(void *userdata, const json_object *header, const struct event *clock)
{
	return compressor_new(COMPRESSION_ZSTD, send_data, NULL,
			      &((struct transfer *)userdata)->compressor);
}

static int compress(void *userdata, const void *data, size_t size)
{
	return compressor_write(((struct transfer *)userdata)->compressor, data, size);
}

static int take_events(void *userdata, const struct event *events, size_t count)
{
	struct transfer *transfer = userdata;

	stall_guard_feed();
	coverage_add(&transfer->coverage, events, count);
	return excerpt_write(&transfer->excerpt, events, count);
}

static int survey_events(void *userdata, const struct event *events, size_t count)
{
	struct survey *survey = userdata;

	stall_guard_feed();
	coverage_add(&survey->coverage, events, count);
	event_counts_add(&survey->counts, events, count);
	return 0;
}

/* Of the file, or for NULL of the rotating files. It says nothing of what it finds wrong. */
static struct survey survey_of(const struct request *request, char *path)
{
	CLEANUP(source_free) struct source *source = NULL;
	struct survey survey = {};
	const struct coverage *coverage = &survey.coverage;

	log_set_level(LOG_CRIT);
	if (source_open(&(struct source_request){request->socket, &path, path ? 1 : 0,
						 .window = &request->window},
			&source) >= 0)
		source_read(source, survey_events, &survey);
	log_set_level(LOG_INFO);
	survey.time = coverage->latest - coverage->earliest;
	for (size_t i = 0; i < MIN(coverage->n_holes, MAX_LISTED_HOLES); i++)
		survey.time -=
			MIN(survey.time, coverage->holes[i].until - coverage->holes[i].since);
	return survey;
}

/* Events that the rotating files may lack are worth some missing time. */
static bool history_is_better(const struct request *request, char *spool)
{
	uint64_t wanted = request->window.until - request->window.since;
	struct survey recording = survey_of(request, spool);
	bool has_more = recording.counts.of[COUNTS_APP_EVENTS] +
				recording.counts.of[COUNTS_INTERRUPT_EDGES] >
			0;

	if (recording.time + NS_PER_MS >= wanted || (has_more && recording.time > wanted / 2))
		return false;
	return recording.time == 0 ||
	       survey_of(request, NULL).time > recording.time + NS_PER_SEC / 100;
}

/* The rotating files stand in for a recording that was never made, has failed or is gone. */
static int fetch(const struct request *request, json_object *reply)
{
	json_object *labels = json_get(request->message, "labels", json_type_object);
	struct transfer transfer = {{labels, begin_file, compress, &transfer}};
	CLEANUP(free) char *spool = NULL;
	CLEANUP(source_free) struct source *source = NULL;
	CLEANUP(summary_free) struct summary *summary = NULL;
	int r;

	if (labels && labels_find_bad(labels))
		return log_error(EBADMSG,
				 "The label '%s' is not known to this tracectl, or is wrong.",
				 labels_find_bad(labels));
	r = request->id ? spool_await(request->id, &spool) : 0;
	if (spool && history_is_better(request, spool))
		free(TAKE(spool));
	if (r >= 0 && request->id && !spool)
		log_warning(
			0,
			"No whole recording was found, so this comes from the rotating files, with "
			"their categories.");
	if (r >= 0 && !spool && json_get_bool(request->message, "summaries"))
		r = send_summaries(request, reply, &summary);
	/* That the events lack the summaries' time goes without saying. */
	log_set_level(summary ? LOG_ERR : LOG_INFO);
	r = r
		    ?: source_open(&(struct source_request){request->socket, &spool, spool ? 1 : 0,
							    .window = &request->window},
				   &source);
	r = r ?: source_read(source, take_events, &transfer);
	if (r == -ENODATA && summary)
		r = send_empty_trace(&transfer, summary);
	r = r ?: excerpt_finish(&transfer.excerpt) ?: compressor_finish(transfer.compressor);

	coverage_finish(&transfer.coverage, request->window.since, request->window.until);
	json_set_text(reply, "source", spool ? "recording" : "history");
	json_set(reply, "missing", holes_to_json(&transfer.coverage));
	event_counts_to_json(&transfer.excerpt.counts, reply);
	excerpt_done(&transfer.excerpt);
	compressor_free(transfer.compressor);
	return r == -ENOMEM ? log_no_memory() : r;
}

static int discard(const struct request *request, json_object *reply)
{
	return spool_discard(request->id);
}

static int answer(json_object *message, const char *socket)
{
	static const struct {
		const char *name;
		int (*run)(const struct request *request, json_object *reply);
	} actions[] = {
		{"clock", tell_time}, {"status", tell_status}, {"arm", arm},
		{"fetch", fetch},     {"discard", discard},
	};
	CLEANUP(json_object_put) json_object *reply = json_object_new_object();
	const char *action = json_get_text(message, "action") ?: "";
	const struct request request = {
		message,
		json_get_text(message, "socket") ?: socket,
		json_get_text(message, "id"),
		{json_get_number(message, "since_ns"), json_get_number(message, "until_ns")},
	};

	if (json_get_number(message, "timeout_ns") > LEAST_PATIENCE)
		stall_guard_start(json_get_number(message, "timeout_ns"));
	for (size_t i = 0; i < ELEMENTS(actions); i++)
		if (strcmp(action, actions[i].name) == 0)
			return actions[i].run(&request, reply)
				       ?: send_line(json_format(reply), "", 0);
	return log_error(EOPNOTSUPP, "tracectl " PACKAGE_VERSION " cannot do '%s'. Upgrade it.",
			 action);
}

int agent_serve(const char *socket)
{
	static char line[MAX_AGENT_LINE];
	int r;

	if (isatty(STDIN_FILENO))
		return log_error(EINVAL, "'fleet " AGENT_ACTION "' is what ssh runs on each host, "
					 "without a terminal. See 'tracectl fleet --help'.");
	signal(SIGXFSZ, SIG_IGN);
	stall_guard_start(LEAST_PATIENCE);
	r = send_line("\n" AGENT_GREETING, "", 0);
	while (r >= 0 && fgets(line, sizeof(line), stdin)) {
		CLEANUP(json_object_put) json_object *message = NULL;

		if (json_parse_object(line, strcspn(line, "\n"), &message) < 0)
			return log_error(EBADMSG, "The request is not a JSON object of at most %s.",
					 format_size(MAX_AGENT_LINE).text);
		r = answer(message, socket);
	}
	return r;
}
