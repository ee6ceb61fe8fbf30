/* SPDX-License-Identifier: MIT */

#include "daemon/apps/discard.h"

#include <errno.h>
#include <pthread.h>
#include <signal.h>

#define INTERVAL_NS 200000

static void ignore(int number)
{
}

int interrupter_init(struct interrupter *interrupter)
{
	const struct sigaction action = {.sa_handler = ignore, .sa_flags = SA_RESTART};
	struct sigevent event = {.sigev_notify = SIGEV_THREAD_ID, .sigev_signo = SIGRTMIN};
	sigset_t one;

	event._sigev_un._tid = gettid(); /* glibc has no other name for it before 2.41 */
	sigemptyset(&one);
	sigaddset(&one, SIGRTMIN);
	if (sigaction(SIGRTMIN, &action, NULL) < 0 || sigprocmask(SIG_UNBLOCK, &one, NULL) < 0 ||
	    timer_create(CLOCK_MONOTONIC, &event, &interrupter->timer) < 0)
		return -errno;
	interrupter->exists = true;
	return 0;
}

void interrupter_done(struct interrupter *interrupter)
{
	if (interrupter->exists)
		timer_delete(interrupter->timer);
}

void interrupter_set(const struct interrupter *interrupter, bool on)
{
	const struct timespec interval = {.tv_nsec = on ? INTERVAL_NS : 0};
	int saved = errno;

	timer_settime(interrupter->timer, 0, &(struct itimerspec){interval, interval}, NULL);
	errno = saved;
}

static void *close_file(void *userdata)
{
	struct quota *quota = userdata;

	close(quota->closing_fd);
	quota->closing = false;
	return NULL;
}

/* If there can be no thread, the file stays open, and the user is heard no more. */
void discard_file(struct quota *quota, int fd)
{
	pthread_t thread;

	quota->closing_fd = fd;
	quota->closing = true;
	if (pthread_create(&thread, NULL, close_file, quota) == 0)
		pthread_detach(thread);
}
