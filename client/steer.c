/* SPDX-License-Identifier: MIT */

/* pause, resume and rotate: each is one call that returns when it is done. */

#include "base/text.h"
#include "client/command.h"
#include "client/daemon-link.h"
#include "control/protocol.h"

static int steer(struct invocation *invocation, const char *method, const char *confirmation)
{
	CLEANUP(json_object_put) json_object *reply = NULL;

	if (parse_plain(invocation, 0) < 0)
		return EXIT_USAGE;
	if (daemon_call(invocation->socket, method, &reply) < 0)
		return EXIT_FAILURE;

	if (invocation->json) {
		print_json(reply);
	} else {
		print_escaped(stdout, json_get_text(reply, "file") ?: confirmation);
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
