/* SPDX-License-Identifier: MIT */

#include "client/commands/view/web-server.h"

#include <errno.h>
#include <netinet/in.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <string.h>
#include <sys/sendfile.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <systemd/sd-id128.h>

#include "base/io.h"

#define MAX_VISITORS 32
#define MAX_REQUEST_SIZE 16384
#define PATIENCE_SECONDS 30

struct visitor {
	const struct web_server *server;
	int fd;
};

static sem_t room;

int web_server_open(struct web_server *server, uint16_t port)
{
	struct sockaddr_in address = {AF_INET, htons(port), {htonl(INADDR_LOOPBACK)}};
	CLEANUP(close) int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
	sd_id128_t secret;
	int r = sd_id128_randomize(&secret);

	if (r < 0)
		return r;
	if (fd < 0 || setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)) < 0 ||
	    bind(fd, (struct sockaddr *)&address, sizeof(address)) < 0 ||
	    listen(fd, SOMAXCONN) < 0 ||
	    getsockname(fd, (struct sockaddr *)&address, &(socklen_t){sizeof(address)}) < 0)
		return -errno;
	server->fd = TAKE_FD(fd);
	server->port = ntohs(address.sin_port);
	snprintf(server->path, sizeof(server->path), "/%s/", SD_ID128_TO_STRING(secret));
	return 0;
}

/* The path must not reach the site that the page embeds, nor any cache. */
static void send_head(int fd, const char *status, const char *type, uint64_t size)
{
	dprintf(fd,
		"HTTP/1.1 %s\r\nContent-Type: %s\r\nContent-Length: %ju\r\nConnection: close\r\n"
		"Cache-Control: no-store\r\nReferrer-Policy: "
		"no-referrer\r\nX-Content-Type-Options: nosniff\r\n\r\n",
		status, type, (uintmax_t)size);
}

static bool read_request(int fd, char request[static MAX_REQUEST_SIZE])
{
	for (size_t size = 0; !strstr(request, "\r\n\r\n");) {
		ssize_t n = recv(fd, request + size, MAX_REQUEST_SIZE - 1 - size, 0);

		if (n <= 0)
			return false;
		size += n;
	}
	return true;
}

/* Returns what follows the path, or NULL. How long it takes says nothing of the path. */
static const char *after_path(const char *request, const char *path)
{
	unsigned difference = strncmp(request, "GET ", strlen("GET "));

	request += strlen("GET ");
	while (*path)
		difference |= *request++ ^ *path++;
	return difference ? NULL : request;
}

static void answer(const struct web_server *server, int fd, const char *request)
{
	const char *rest = after_path(request, server->path);
	struct stat status;

	if (rest && (*rest == ' ' || *rest == '?')) {
		send_head(fd, "200 OK", "text/html; charset=utf-8", strlen(server->page));
		write_all(fd, server->page, strlen(server->page));
	} else if (rest && strncmp(rest, "trace ", strlen("trace ")) == 0 &&
		   fstat(fileno(server->file), &status) == 0) {
		send_head(fd, "200 OK", "application/octet-stream", status.st_size);
		for (off_t at = 0; at < status.st_size && sendfile(fd, fileno(server->file), &at,
								   status.st_size - at) > 0;)
			;
	} else {
		send_head(fd, "404 Not Found", "text/plain", 0);
	}
}

static void *serve(void *userdata)
{
	CLEANUP(free) struct visitor *visitor = userdata;
	const struct timeval patience = {PATIENCE_SECONDS};
	char request[MAX_REQUEST_SIZE] = "";

	setsockopt(visitor->fd, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof(patience));
	setsockopt(visitor->fd, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof(patience));
	if (read_request(visitor->fd, request))
		answer(visitor->server, visitor->fd, request);
	close(visitor->fd);
	sem_post(&room);
	return NULL;
}

/* Browsers open connections that they never use, so each gets a thread. */
int web_server_run(const struct web_server *server)
{
	signal(SIGPIPE, SIG_IGN);
	sem_init(&room, 0, MAX_VISITORS);
	for (;;) {
		CLEANUP(free) struct visitor *visitor = malloc(sizeof(*visitor));
		pthread_t thread;
		int r;

		if (!visitor)
			return -ENOMEM;
		TEMP_FAILURE_RETRY(sem_wait(&room));
		*visitor = (struct visitor){server, (int)TEMP_FAILURE_RETRY(accept4(
							    server->fd, NULL, NULL, SOCK_CLOEXEC))};
		if (visitor->fd < 0 && errno == ECONNABORTED) {
			sem_post(&room);
			continue;
		}
		if (visitor->fd < 0)
			return -errno;
		r = pthread_create(&thread, NULL, serve, visitor);
		if (r != 0)
			return -r;
		visitor = NULL;
		pthread_detach(thread);
	}
}
