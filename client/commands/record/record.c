/* SPDX-License-Identifier: MIT */

#include <errno.h>
#include <string.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/process.h"
#include "base/timestamp.h"
#include "client/commands/html-report/html-report.h"
#include "client/commands/record/options.h"
#include "client/commands/record/receiver.h"
#include "client/commands/record/supervisor.h"
#include "client/input/daemon-link.h"
#include "client/input/private-daemon.h"
#include "client/output/findings.h"
#include "client/output/formats/conversion.h"

#include "client/output/result.h"
#include "control/protocol.h"

struct recording {
	struct invocation *invocation;
	struct caller caller;
	struct record_options options;
	struct output *output;
	FILE *spool; /* for the HTML report, which is made afterwards */
	pid_t private_daemon;
	struct report *report; /* NULL with --json */
	struct received received;
};

static int wait_for_start(uint64_t start_at)
{
	const struct timespec start = timespec_from_ns(start_at);

	if (start_at > wall_time())
		log_info("Waiting until %s.", format_local_time(start_at).text);
	while (!supervisor_was_interrupted())
		if (clock_nanosleep(CLOCK_REALTIME, TIMER_ABSTIME, &start, NULL) != EINTR)
			return 0;
	return log_error(EINTR, "Interrupted before the recording began.");
}

/* The service cannot start an unwinder, but root needs none to have been set up. */
static int begin_recording(struct recording *recording, int *fd)
{
	bool may_replace = !recording->private_daemon && may_trace() && may_read_others();
	int r = daemon_record(*fd, recording->options.request, may_replace);

	if (r != ERROR_NO_UNWINDER)
		return r;
	log_info("The daemon has no tracerd-symbols, so a private one does this recording.");
	supervisor_watch(-1, false);
	close(*fd);
	*fd = private_daemon_start(&recording->private_daemon);
	if (*fd < 0)
		return *fd;
	supervisor_watch(*fd, false);
	return daemon_record(*fd, recording->options.request, false);
}

static int record(struct recording *recording)
{
	const struct record_options *options = &recording->options;
	CLEANUP(close) int fd = -1;
	int r;

	r = options->output ? output_open(options->output, options->force, &recording->caller,
					  &recording->output)
			    : output_open_default(NULL, options->start_at ?: wall_time(),
						  &recording->caller, &recording->output);
	if (r < 0)
		return r;
	if (format_for_path(output_path(recording->output)) == &html_format &&
	    !(recording->spool = temporary_file()))
		return log_temporary_file_error(errno);
	if (!recording->invocation->json &&
	    report_new(&(struct report_options){.n_worst = 1, .without_threads = true},
		       &recording->report) < 0)
		return log_no_memory();
	supervisor_begin();
	fd = connect_or_start_daemon(recording->invocation->socket, "record",
				     &recording->private_daemon);
	if (fd < 0)
		return fd;
	supervisor_watch(fd, false);
	r = wait_for_start(options->start_at) ?: begin_recording(recording, &fd);
	supervisor_watch(fd, r >= 0);
	if (r >= 0 && options->command && !supervisor_was_interrupted())
		r = supervisor_run(options->command, options->command_mark, &recording->caller,
				   output_is_stdout(recording->output));
	raise_priority(); /* only now, so that the command does not inherit it */
	/* A command has the terminal to itself. */
	r = r
		    ?: receive_recording(
			       fd, recording->output, recording->spool,
			       isatty(STDERR_FILENO) && !options->command, options->duration,
			       recording->report ? report_analysis(recording->report) : NULL,
			       &recording->received);
	supervisor_watch(-1, false);
	return r;
}

static int write_report(struct recording *recording)
{
	CLEANUP(query_done) struct query query = {};
	struct event_counts counts;
	char path[32], *const paths[] = {path};
	int r;

	restore_priority();
	html_report_keep_warnings();
	snprintf(path, sizeof(path), "/proc/self/fd/%d", fileno(recording->spool));
	r = source_open(&(struct source_request){.paths = paths, .n_paths = 1}, &query.source);
	return r ?: write_html_report(&query, recording->output, &counts) ?: output_finish(recording->output);
}

static void print_result(const struct recording *recording)
{
	const struct received *received = &recording->received;
	bool json = recording->invocation->json;
	/* As with time(1), a command's output is not mixed with ours. */
	FILE *out = recording->options.command && !json ? stderr : result_stream(recording->output);
	CLEANUP(json_object_put) json_object *result = NULL;
	char extent[64];

	if (!json) {
		snprintf(extent, sizeof(extent), " in %s",
			 format_duration(received->duration).text);
		print_written(out, recording->output, &received->counts, received->left_out,
			      extent);
		print_brief(recording->report, out);
		return;
	}
	result = result_to_json(recording->output, &received->counts, received->left_out);
	json_set_number(result, "duration_ns", received->duration);
	json_set_bool(result, "complete", received->complete);
	fprintf(out, "%s\n", json_format(result));
}

static void advise_on_loss(const struct received *received)
{
	fflush(stdout);
	if (received->lost_to[LOSS_RING] > 0)
		log_warning(0,
			    "The kernel's buffers overflowed. Give tracerd a larger --ring-size.");
	if (received->lost_to[LOSS_QUEUE] > 0)
		log_warning(0, "The output fell behind. Use a larger --buffer-size, or a faster "
			       "place to write to.");
}

static void advise_on_programs(const struct recording *recording)
{
	const struct event_counts *counts = &recording->received.counts;
	const char *asked = recording->options.categories.programs;

	if (counts->app_lost > 0)
		log_warning(0,
			    "Programs lost %s of their events. Give them a larger "
			    "TRACER_BUFFER_SIZE, or "
			    "tracerd a larger --app-rate.",
			    format_count(counts->app_lost).text);
	else if (counts->of[COUNTS_APP_EVENTS] == 0 && *asked && strcmp(asked, "*") != 0)
		log_warning(0,
			    "No program wrote an event in '%s'. 'tracectl categories' lists those "
			    "that running programs have.",
			    asked);
}

static int run(struct invocation *invocation)
{
	CLEANUP(json_object_put) json_object *request = json_object_new_object();
	struct recording recording = {
		.invocation = invocation,
		.caller = caller_identify(),
		.options.request = request,
	};
	int r;

	if (record_options_parse(invocation, recording.caller.name, &recording.options) < 0)
		return EXIT_USAGE;
	r = record(&recording);
	private_daemon_stop(recording.private_daemon);
	if (r >= 0 && recording.spool)
		r = write_report(&recording);
	if (r >= 0) {
		print_result(&recording);
		advise_on_loss(&recording.received);
		advise_on_programs(&recording);
	}
	if (r >= 0 && !recording.received.complete)
		r = log_error(EPIPE, "The recording was cut short: tracerd stopped or did not "
				     "answer. The file holds what came before.");
	if (recording.spool)
		fclose(recording.spool);
	output_free(recording.output);
	report_free(recording.report);
	return supervisor_wait() ?: r < 0 ? EXIT_FAILURE : EXIT_SUCCESS;
}

const struct command record_command = {
	.name = "record",
	.summary = "Record the scheduler into a file",
	.arguments = "[OPTION...] [-- COMMAND...]",
	.help = record_help,
	.run = run,
};
