/* SPDX-License-Identifier: MIT */

#include "client/commands/fleet/visit.h"

#include <errno.h>
#include <string.h>
#include <sys/wait.h>

#include "client/commands/fleet/kubectl.h"
#include "client/commands/fleet/protocol.h"
#include "client/input/manifest.h"

#define CLOCK_SAMPLES 8
#define CLOCK_PATIENCE (500 * NS_PER_MS)
#define AGENT_PREFIX "tracectl: "
#define WARNING_PREFIX AGENT_PREFIX "warning: "
#define MAX_WARNINGS 20
#define EXIT_NOT_FOUND 127

int visit_send(struct visit *visit, const char *action, json_object *arguments)
{
	CLEANUP(json_object_put) json_object *request = arguments ?: json_object_new_object();
	CLEANUP(free) char *line = NULL;

	json_set_text(request, "action", action);
	json_set_text(request, "socket", visit->options->socket);
	json_set_number(request, "timeout_ns", visit->options->max_silence);
	if (!request || asprintf(&line, "%s\n", json_format(request) ?: "") < 0)
		return -ENOMEM;
	return remote_write(visit->remote, line);
}

int visit_receive(struct visit *visit, json_object **ret)
{
	char *line;

	return remote_read_line(visit->remote, &line) ?: json_parse_object(line, strlen(line), ret);
}

int visit_ask(struct visit *visit, const char *action, json_object *arguments, json_object **ret)
{
	return visit_send(visit, action, arguments) ?: visit_receive(visit, ret);
}

/* The host read its clock somewhere within the round trip, so the shortest tells most. */
int visit_measure_clock(struct visit *visit)
{
	uint64_t shortest = UINT64_MAX, limit = boot_time() + CLOCK_PATIENCE;

	for (int i = 0; i < CLOCK_SAMPLES && (i < 2 || boot_time() < limit); i++) {
		CLEANUP(json_object_put) json_object *reply = NULL;
		uint64_t sent = boot_time(), trip, theirs;
		int r = visit_ask(visit, "clock", NULL, &reply);

		trip = boot_time() - sent;
		theirs = json_get_number(reply, "time_ns");
		if (r < 0 || theirs == 0)
			return r ?: -EBADMSG;
		if (trip >= shortest)
			continue;
		shortest = trip;
		host_set_clock(visit->host, (int64_t)(theirs - wall_time_at(sent + trip / 2)),
			       trip / 2 + 1);
	}
	return 0;
}

static int await_greeting(struct visit *visit)
{
	char *line;
	int r;

	while ((r = remote_read_line(visit->remote, &line)) >= 0 &&
	       strcmp(line, AGENT_GREETING) != 0)
		if (*line)
			snprintf(visit->before_greeting, sizeof(visit->before_greeting), "%s",
				 line);
	visit->greeted = r >= 0;
	return r;
}

static const char *after(const char *line, const char *prefix)
{
	return strncmp(line, prefix, strlen(prefix)) == 0 ? line + strlen(prefix) : NULL;
}

/* A host is visited more than once, and may repeat itself. */
static void add_warning(json_object *host, const char *text)
{
	json_object *warnings = json_get(host, "warnings", json_type_array);

	for (size_t i = 0; i < json_length(warnings); i++)
		if (strcmp(json_text_at(warnings, i) ?: "", text) == 0)
			return;
	if (json_length(warnings) < MAX_WARNINGS)
		json_append(warnings, json_text(text));
}

/* Keeps the agent's warnings. Leaves in said its errors, or else the last line from anything. */
static void sort_errors(json_object *host, char *text, char *said, size_t size)
{
	const char *line, *last = "";

	if (!json_get(host, "warnings", json_type_array))
		json_set(host, "warnings", json_object_new_array());
	while ((line = strsep(&text, "\r\n"))) {
		size_t length = strlen(said);

		if (after(line, WARNING_PREFIX))
			add_warning(host, after(line, WARNING_PREFIX));
		else if (after(line, AGENT_PREFIX))
			snprintf(said + length, size - length, "%s%s", length ? " " : "",
				 after(line, AGENT_PREFIX));
		else if (*line && !after(line, "Warning: Permanently added"))
			last = line;
	}
	if (!*said)
		snprintf(said, size, "%s", last);
}

static void explain_end(const struct visit *visit, int status, const char *said, char *text,
			size_t size)
{
	int code = WIFEXITED(status) ? WEXITSTATUS(status) : -1;

	if (!visit->greeted && code == EXIT_NOT_FOUND)
		snprintf(text, size,
			 "%s. Install tracectl there, or give its path with --tracectl.",
			 said ?: "Command not found");
	else if (visit->greeted && code != EXIT_FAILURE)
		snprintf(text, size, "The connection was lost%s%s", said ? ": " : ".", said ?: "");
	else if (!visit->greeted && *visit->before_greeting)
		snprintf(text, size, "%s %s", visit->before_greeting, said ?: "");
	else if (said)
		snprintf(text, size, "%s", said);
	else
		snprintf(text, size, "%s ended with status %d, and gave no reason.",
			 visit->options->command[0], code);
}

static void explain(const struct visit *visit, int error, char *text, size_t size)
{
	const struct remote_options *options = visit->options;

	switch (error) {
	case ERROR_SILENT:
	case -ETIMEDOUT:
		snprintf(text, size, "Timed out: %s after %s. --timeout allows more.",
			 !visit->greeted         ? "no answer"
			 : error == ERROR_SILENT ? "silent"
						 : "not finished",
			 format_duration(error == ERROR_SILENT ? options->max_silence
							       : options->timeout)
				 .text);
		break;
	case ERROR_NO_POD:
		snprintf(text, size, "No pod of tracerd is on this node.");
		break;
	case -ECANCELED:
		snprintf(text, size, "Interrupted.");
		break;
	case -EBADMSG:
	case -EMSGSIZE:
		snprintf(text, size, "Its answer is not that of 'tracectl fleet'.");
		break;
	default:
		snprintf(text, size, "Cannot %s %s: %s.", visit->failed_to_write ? "write" : "run",
			 visit->failed_to_write ?: options->command[0], strerror(-error));
	}
}

static int connect_to(const struct remote_options *options, const char *host, struct remote **ret)
{
	/* After the user's, since ssh keeps the first value that it gets for an option. */
	const char *const ssh_arguments[] = {
		"-T", "-o", "BatchMode=yes", "-o", "RemoteCommand=none",
		"--", host, options->agent,  NULL};

	return options->pods ? kubectl_exec_agent(options, host, ret)
			     : remote_start(options, ssh_arguments, ret);
}

int visit_host(struct visit *visit, visit_fn talk, const void *userdata)
{
	char said[640] = "", text[1024];
	int status = 0;
	int r = connect_to(visit->options, host_name(visit->host), &visit->remote);

	r = r ?: await_greeting(visit);
	r = r ?: talk(visit, userdata);
	if (visit->remote) {
		CLEANUP(free) char *errors = NULL;

		status = remote_end(visit->remote, r >= 0 || r == -EPIPE);
		errors = strdup(remote_errors(visit->remote));
		sort_errors(visit->host, errors, said, sizeof(said));
		remote_free(TAKE(visit->remote));
	}
	if (r >= 0)
		return r;
	if (r == -EPIPE)
		explain_end(visit, status, *said ? said : NULL, text, sizeof(text));
	else
		explain(visit, r, text, sizeof(text));
	host_set_state(visit->host, HOST_FAILED, text);
	return r;
}
