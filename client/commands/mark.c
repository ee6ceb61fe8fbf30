/* SPDX-License-Identifier: MIT */

#include <errno.h>
#include <string.h>

#include "base/log.h"
#include "client/input/daemon-link.h"
#include "client/options/command.h"
#include "control/protocol.h"

/* Returns the daemon's answer in *ret. */
static int send_mark(const char *name, const char *text, int32_t *ret)
{
	CLEANUP(close) int fd = app_socket_connect(name);
	struct mark mark = {MESSAGE_MARK};
	size_t length = strlen(text);
	ssize_t n;

	if (fd < 0)
		return log_connect_error(name, fd);
	memcpy(mark.text, text, length);
	n = send(fd, &mark, offsetof(struct mark, text) + length, MSG_NOSIGNAL);
	if (n >= 0)
		n = recv(fd, ret, sizeof(*ret), 0);
	if (n < 0 && errno == EAGAIN)
		return log_error(ETIMEDOUT, "tracerd does not answer on %s.", name);
	if (n != sizeof(*ret))
		return log_error(EPIPE, "tracerd refused the connection. Its log says why.");
	return 0;
}

static int explain(int32_t answer)
{
	if (answer == MARK_NOT_RECORDED)
		return log_error(answer, "Nothing is being recorded, so the mark would go nowhere. "
					 "Start with 'tracectl resume' or 'tracectl record'.");
	if (answer == MARK_OVER_RATE)
		return log_error(answer,
				 "This user has made too many marks. Try again in a moment.");
	return answer < 0 ? log_error(answer, "tracerd could not record the mark: %m") : 0;
}

static int run(struct invocation *invocation)
{
	CLEANUP(json_object_put) json_object *result = NULL;
	char name[APP_SOCKET_SIZE];
	const char *text;
	int32_t answer = 0;

	if (parse_plain(invocation, 1) < 0) {
		if (invocation->argc - optind > 1)
			log_info("Put quotes around a text of several words.");
		return EXIT_USAGE;
	}
	text = invocation->argv[optind];
	if (!*text || strlen(text) > MAX_MARK_SIZE) {
		log_error(0, "A mark needs a text of 1 to %d bytes.", MAX_MARK_SIZE);
		return EXIT_USAGE;
	}
	if ((invocation->socket_is_given ? app_socket_beside(invocation->socket, name)
					 : app_socket_from_environment(name)) < 0) {
		log_error(0, "The path of the socket is too long.");
		return EXIT_FAILURE;
	}
	if ((send_mark(name, text, &answer) ?: explain(answer)) < 0)
		return EXIT_FAILURE;
	if (invocation->json) {
		result = json_object_new_object();
		json_set_text(result, "text", text);
		print_json(result);
	}
	return EXIT_SUCCESS;
}

const struct command mark_command = {
	.name = "mark",
	.summary = "Put an instant with this text into all that is being recorded",
	.arguments = "[OPTION...] TEXT",
	.run = run,
};
