/* SPDX-License-Identifier: MIT */

/* A process for each way to sleep, named after it. Each sleeps once, until its parent ends that. */

#include <fcntl.h>
#include <linux/io_uring.h>
#include <netinet/in.h>
#include <poll.h>
#include <semaphore.h>
#include <signal.h>
#include <sys/eventfd.h>
#include <sys/file.h>
#include <sys/inotify.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "base/clock.h"
#include "tests/workloads/workload.h"

static long sleep_ms;
static int channel[2]; /* the sleeper's end, and its parent's */
static struct {
	sem_t semaphore;
	pthread_mutex_t mutex;
} * shared;

static void open_pipe(void)
{
	MUST(pipe(channel));
}

static void open_eventfd(void)
{
	channel[0] = MUST(eventfd(0, 0));
	channel[1] = MUST(dup(channel[0]));
}

static void open_unix(void)
{
	MUST(socketpair(AF_UNIX, SOCK_STREAM, 0, channel));
}

static void open_tcp(int *client, int *server)
{
	struct sockaddr_in address = {AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
	int listener = MUST(socket(AF_INET, SOCK_STREAM, 0));
	socklen_t size = sizeof(address);

	MUST(bind(listener, (struct sockaddr *)&address, size));
	MUST(listen(listener, 1));
	MUST(getsockname(listener, (struct sockaddr *)&address, &size));
	*client = MUST(socket(AF_INET, SOCK_STREAM, 0));
	MUST(connect(*client, (struct sockaddr *)&address, size));
	*server = MUST(accept(listener, NULL, NULL));
	close(listener);
}

static void be_server(void)
{
	open_tcp(&channel[1], &channel[0]);
}

static void be_client(void)
{
	open_tcp(&channel[0], &channel[1]);
}

static void watch_file(void)
{
	channel[1] = MUST(open("watched", O_WRONLY | O_CREAT, 0600));
	channel[0] = MUST(inotify_init());
	MUST(inotify_add_watch(channel[0], "watched", IN_MODIFY));
}

static void hold_file_lock(void)
{
	for (int i = 0; i < 2; i++)
		channel[i] = MUST(open(".", O_RDONLY));
	MUST(flock(channel[1], LOCK_EX));
}

static void hold_mutex(void)
{
	pthread_mutex_lock(&shared->mutex);
}

static void sleep_in_read(void)
{
	MUST(read(channel[0], &(uint64_t){0}, sizeof(uint64_t)));
}

static void sleep_in_poll(void)
{
	MUST(poll(&(struct pollfd){channel[0], POLLIN}, 1, -1));
}

static void sleep_in_ring(void)
{
	struct io_uring_params ring = {};
	int fd = MUST((int)syscall(SYS_io_uring_setup, 1, &ring));
	char *queue = mmap(NULL, ring.sq_off.array + sizeof(uint32_t), PROT_READ | PROT_WRITE,
			   MAP_SHARED, fd, IORING_OFF_SQ_RING);
	struct io_uring_sqe *request = mmap(NULL, sizeof(*request), PROT_READ | PROT_WRITE,
					    MAP_SHARED, fd, IORING_OFF_SQES);
	uint64_t word;

	if (queue == MAP_FAILED || request == MAP_FAILED)
		err(EXIT_FAILURE, "mmap");
	*request = (struct io_uring_sqe){IORING_OP_RECV, .fd = channel[0], .addr = (uintptr_t)&word,
					 .len = sizeof(word)};
	*(uint32_t *)(queue + ring.sq_off.tail) = 1;
	MUST((int)syscall(SYS_io_uring_enter, fd, 1, 1, IORING_ENTER_GETEVENTS, NULL, 0));
}

static void sleep_to_timeout(void)
{
	MUST(poll(NULL, 0, (int)sleep_ms));
}

static void sleep_by_choice(void)
{
	nap(sleep_ms * 1000);
}

static void sleep_on_semaphore(void)
{
	MUST(sem_wait(&shared->semaphore));
}

static void sleep_on_file_lock(void)
{
	MUST(flock(channel[0], LOCK_EX));
}

static void sleep_for_child(void)
{
	pid_t child = MUST(fork());

	if (child == 0) {
		set_name("grandchild");
		sleep_by_choice();
		_exit(EXIT_SUCCESS);
	}
	MUST(waitpid(child, NULL, 0));
}

static void stop(void)
{
	raise(SIGSTOP);
}

static void write_word(pid_t sleeper)
{
	MUST(write(channel[1], &(uint64_t){1}, sizeof(uint64_t)));
}

static void post_semaphore(pid_t sleeper)
{
	MUST(sem_post(&shared->semaphore));
}

static void release_mutex(pid_t sleeper)
{
	pthread_mutex_unlock(&shared->mutex);
}

static void release_file_lock(pid_t sleeper)
{
	MUST(flock(channel[1], LOCK_UN));
}

static void resume(pid_t sleeper)
{
	MUST(kill(sleeper, SIGCONT));
}

static const struct way {
	const char *name;
	void (*prepare)(void), (*sleep)(void), (*wake)(pid_t sleeper);
} ways[] = {
	{"z-nanosleep", NULL, sleep_by_choice},
	{"z-poll-timeout", NULL, sleep_to_timeout},
	{"z-pipe", open_pipe, sleep_in_read, write_word},
	{"z-poll-pipe", open_pipe, sleep_in_poll, write_word},
	{"z-poll-eventfd", open_eventfd, sleep_in_poll, write_word},
	{"z-unix", open_unix, sleep_in_read, write_word},
	{"z-tcp-server", be_server, sleep_in_read, write_word},
	{"z-tcp-client", be_client, sleep_in_read, write_word},
	{"z-poll-server", be_server, sleep_in_poll, write_word},
	{"z-poll-client", be_client, sleep_in_poll, write_word},
	{"z-poll-inotify", watch_file, sleep_in_poll, write_word},
	{"z-ring", be_server, sleep_in_ring, write_word},
	{"z-semaphore", NULL, sleep_on_semaphore, post_semaphore},
	{"z-mutex", hold_mutex, hold_mutex, release_mutex},
	{"z-flock", hold_file_lock, sleep_on_file_lock, release_file_lock},
	{"z-child", NULL, sleep_for_child},
	{"z-stopped", NULL, stop, resume},
};

static void run_sleeps(const long *arguments)
{
	pthread_mutexattr_t attributes;

	shared = mmap(NULL, sizeof(*shared), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1,
		      0);
	if (shared == MAP_FAILED)
		err(EXIT_FAILURE, "mmap");
	MUST(sem_init(&shared->semaphore, true, 0));
	pthread_mutexattr_init(&attributes);
	pthread_mutexattr_setpshared(&attributes, PTHREAD_PROCESS_SHARED);
	pthread_mutex_init(&shared->mutex, &attributes);
	sleep_ms = arguments[0];
	pin(0, 0);

	for (const struct way *way = ways; way < ways + ELEMENTS(ways); way++) {
		pid_t sleeper;

		if (way->prepare)
			way->prepare();
		sleeper = start_child(way->name, arguments[1]);
		if (sleeper == 0) {
			way->sleep();
			_exit(EXIT_SUCCESS);
		}
		if (way->wake) {
			sleep_by_choice();
			way->wake(sleeper);
		}
		MUST(waitpid(sleeper, NULL, 0));
	}
	printf("{\"pid\":%d}\n", getpid());
}

/* Messages go to and fro, while a socket's timeout keeps the timers' soft interrupt coming. */
static void run_loopback(const long *arguments)
{
	const struct timeval tick = {.tv_usec = 1};
	pid_t ticker, echo;
	char byte = 0;

	pin(0, arguments[1]);
	ticker = start_child("ticker", arguments[1]);
	if (ticker == 0) {
		open_unix();
		MUST(setsockopt(channel[0], SOL_SOCKET, SO_RCVTIMEO, &tick, sizeof(tick)));
		while (read(channel[0], &byte, 1) < 0)
			;
		_exit(EXIT_FAILURE);
	}
	be_server();
	echo = start_child("echo", arguments[1]);
	close(channel[echo == 0]);
	if (echo == 0) {
		while (MUST(read(channel[0], &byte, 1)) > 0)
			MUST(write(channel[0], &byte, 1));
		_exit(EXIT_SUCCESS);
	}
	for (long trip = 0; trip < arguments[0]; trip++) {
		MUST(write(channel[1], &byte, 1));
		MUST(read(channel[1], &byte, 1));
	}
	close(channel[1]);
	MUST(waitpid(echo, NULL, 0));
	MUST(kill(ticker, SIGKILL));
	MUST(waitpid(ticker, NULL, 0));
	printf("{\"pid\":%d}\n", getpid());
}

const struct workload sleep_workloads[] = {
	{"sleeps", "MILLISECONDS CPU", 2, run_sleeps},
	{"loopback", "TRIPS CPU", 2, run_loopback},
	{},
};
