/* SPDX-License-Identifier: MIT */

#include "client/input/daemon-link.h"

#include <errno.h>
#include <grp.h>
#include <pwd.h>
#include <string.h>

#include "base/log.h"
#include "base/problem.h"
#include "control/client.h"
#include "control/protocol.h"

/* Socket activation on a slow machine, or a slow disk, has to fit in this. */
#define REPLY_TIMEOUT_SECONDS 60

bool daemon_is_absent(int error)
{
	return error == -ENOENT || error == -ECONNREFUSED;
}

/* Whether the user has joined the group since logging in. */
static bool membership_is_pending(void)
{
	const struct passwd *user = getpwuid(getuid());
	const struct group *group = getgrnam(CONTROL_GROUP);

	if (!user || !group || group_member(group->gr_gid))
		return false;
	for (char **member = group->gr_mem; *member; member++)
		if (strcmp(*member, user->pw_name) == 0)
			return true;
	return false;
}

void explain_connect_error(const char *socket, int error, char *problem, char *fix, size_t size)
{
	const char *advice = "Check the path, and 'systemctl status tracerd'.";

	snprintf(problem, size, "Cannot connect to %s: %s.", socket, strerror(-error));
	if (daemon_is_absent(error)) {
		snprintf(problem, size, "tracerd is not running: nothing listens on %s.", socket);
		advice = strcmp(socket, DEFAULT_SOCKET) == 0
				 ? "Start it with '" START_SERVICE "'."
				 : "Check --socket and $TRACERD_SOCKET, or start the service with "
				   "'" START_SERVICE "'.";
	} else if (error == -EACCES && membership_is_pending()) {
		advice = "You have joined the " CONTROL_GROUP
			 " group, but this login predates that. "
			 "Log in again, or run 'newgrp " CONTROL_GROUP "'.";
	} else if (error == -EACCES) {
		advice = "Use sudo, or join the group with 'sudo usermod -aG " CONTROL_GROUP
			 " $USER' and log in again.";
	}
	snprintf(fix, size, "%s", advice);
}

int log_connect_error(const char *socket, int error)
{
	char problem[512], fix[512];

	explain_connect_error(socket, error, problem, fix, sizeof(problem));
	return log_error(error, "%s %s", problem, fix);
}

static int call(int fd, const char *method, json_object *parameters, bool upgrade, bool may_replace,
		json_object **ret)
{
	CLEANUP(json_object_put) json_object *reply = NULL;
	json_object *result;
	const char *error;
	int r;

	r = varlink_call(fd, method, parameters, upgrade, REPLY_TIMEOUT_SECONDS, &reply);
	if (r == -EMSGSIZE)
		return log_error(r, "The request is larger than the daemon's limit of %s.",
				 format_size(MAX_MESSAGE_SIZE).text);
	if (r < 0)
		return log_error(r, "tracerd did not answer: %m. See 'journalctl -u tracerd', or "
				    "run 'tracectl doctor'.");

	result = json_get(reply, "parameters", json_type_object);
	error = json_get_text(reply, "error");
	if (error && strcmp(error, INTERFACE ".NoUnwinder") == 0 && may_replace)
		return ERROR_NO_UNWINDER;
	if (error && json_get_text(result, "message")) {
		struct problem problem;

		snprintf(problem.text, sizeof(problem.text), "%s",
			 json_get_text(result, "message"));
		problem_log(&problem);
		return -EREMOTEIO;
	}
	if (error)
		return log_error(EREMOTEIO, "tracerd refused: %s %s. Is it older than tracectl?",
				 error, json_format(result));
	if (ret)
		*ret = json_object_get(result) ?: json_object_new_object();
	return 0;
}

int daemon_call_on(int fd, const char *method, json_object *parameters, bool upgrade,
		   json_object **ret)
{
	return call(fd, method, parameters, upgrade, false, ret);
}

int daemon_record(int fd, json_object *parameters, bool may_replace)
{
	return call(fd, INTERFACE ".Record", parameters, true, may_replace, NULL);
}

int daemon_call(const char *socket, const char *method, json_object **ret)
{
	CLEANUP(close) int fd = socket_connect(socket);

	if (fd < 0)
		return log_connect_error(socket, fd);
	return daemon_call_on(fd, method, NULL, false, ret);
}
