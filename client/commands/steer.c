/* SPDX-License-Identifier: MIT */

/* pause, resume, rotate and reload: each is one call that returns when it is done. */

#include "base/log.h"
#include "base/text.h"
#include "client/input/daemon-link.h"
#include "client/options/command.h"
#include "control/protocol.h"

static void print_warnings(const json_object *reply)
{
	const json_object *warnings = json_get(reply, "warnings", json_type_array);

	for (size_t i = 0; i < json_length(warnings); i++)
		log_warning(0, "%s", json_text_at(warnings, i));
}

static int steer(struct invocation *invocation, const char *method, const char *confirmation)
{
	CLEANUP(json_object_put) json_object *reply = NULL;

	if (parse_plain(invocation, 0) < 0)
		return EXIT_USAGE;
	if (daemon_call(invocation->socket, method, &reply) < 0)
		return EXIT_FAILURE;

	print_warnings(reply);
	if (invocation->json) {
		print_json(reply);
	} else {
		print_escaped(stdout, json_get_text(reply, "path") ?: confirmation);
		putchar('\n');
	}
	return EXIT_SUCCESS;
}

static int run_pause(struct invocation *invocation)
{
	return steer(invocation, INTERFACE ".Pause", "Continuous recording is paused.");
}

static int run_resume(struct invocation *invocation)
{
	return steer(invocation, INTERFACE ".Resume", "Continuous recording is on.");
}

static int run_rotate(struct invocation *invocation)
{
	return steer(invocation, INTERFACE ".Rotate", "Started a new file.");
}

static int run_reload(struct invocation *invocation)
{
	return steer(invocation, INTERFACE ".Reload", "Reloaded the configuration.");
}

const struct command reload_command = {
	.name = "reload",
	.summary = "Have the daemon read its configuration again",
	.arguments = "[OPTION...]",
	.run = run_reload,
};

const struct command pause_command = {
	.name = "pause",
	.summary = "Stop continuous recording, until resume or a restart",
	.arguments = "[OPTION...]",
	.run = run_pause,
};

const struct command resume_command = {
	.name = "resume",
	.summary = "Start continuous recording",
	.arguments = "[OPTION...]",
	.run = run_resume,
};

const struct command rotate_command = {
	.name = "rotate",
	.summary = "Finish the open file, print its path, and start another",
	.arguments = "[OPTION...]",
	.run = run_rotate,
};
