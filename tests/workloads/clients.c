/* SPDX-License-Identifier: MIT */

/* Workloads that are clients of the daemon's socket, $TRACERD_SOCKET. */

#include <signal.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/un.h>

#include "tests/workloads/workload.h"

/* Each sends most of a message and then nothing. At SIGUSR1, prints how many were told why. */
static void connections(const long *arguments)
{
	const struct rlimit files = {arguments[0] + 16, arguments[0] + 16};
	CLEANUP(free) int *fds = calloc(arguments[0], sizeof(int));
	struct sockaddr_un address = {.sun_family = AF_UNIX};
	static char text[60000];
	int number, refused = 0;
	sigset_t go;

	if (!fds)
		err(EXIT_FAILURE, "calloc");
	sigemptyset(&go);
	sigaddset(&go, SIGUSR1);
	sigprocmask(SIG_BLOCK, &go, NULL);
	MUST(setrlimit(RLIMIT_NOFILE, &files));
	snprintf(address.sun_path, sizeof(address.sun_path), "%s", getenv("TRACERD_SOCKET") ?: "");
	memset(text, ' ', sizeof(text));
	for (long i = 0; i < arguments[0]; i++) {
		fds[i] = MUST(socket(AF_UNIX, SOCK_STREAM, 0));
		MUST(connect(fds[i], (const struct sockaddr *)&address, sizeof(address)));
		send(fds[i], text, sizeof(text), MSG_NOSIGNAL);
	}
	puts("{}");

	sigwait(&go, &number);
	for (long i = 0; i < arguments[0]; i++) {
		ssize_t n = recv(fds[i], text, sizeof(text), MSG_DONTWAIT);

		refused += n > 0 && memmem(text, n, "TooManyClients", strlen("TooManyClients"));
	}
	printf("{\"refused\":%d}\n", refused);
}

const struct workload client_workloads[] = {
	{"connections", "COUNT", 1, connections},
	{},
};
