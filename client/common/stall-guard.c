/* SPDX-License-Identifier: MIT */

#include "client/common/stall-guard.h"

#include <errno.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/time.h>

#include "base/clock.h"
#include "base/io.h"
#include "base/units.h"

static struct itimerval patience;
static char message[256], leftover[PATH_MAX];
static atomic_bool has_leftover;

static void on_signal(int number)
{
	struct pollfd errors = {.fd = STDERR_FILENO, .events = POLLOUT};

	if (has_leftover)
		unlink(leftover);
	if (number != SIGALRM) {
		raise(number);
		return;
	}
	/* Standard error may be the very pipe that has stalled. */
	if (poll(&errors, 1, 0) > 0)
		write_all(STDERR_FILENO, message, strlen(message));
	_exit(EXIT_FAILURE);
}

void stall_guard_start(uint64_t timeout)
{
	static const int signals[] = {SIGALRM, SIGHUP, SIGINT, SIGTERM};
	const struct sigaction action = {.sa_handler = on_signal, .sa_flags = SA_RESETHAND};

	snprintf(message, sizeof(message),
		 "%s: Timed out: nothing could be read or written for %s. --timeout allows more.\n",
		 program_invocation_short_name, format_duration(timeout).text);
	patience.it_value = (struct timeval){(time_t)(timeout / NS_PER_SEC),
					     (suseconds_t)(timeout % NS_PER_SEC / NS_PER_US)};
	for (size_t i = 0; i < ELEMENTS(signals); i++) {
		struct sigaction old;

		sigaction(signals[i], NULL, &old);
		if (old.sa_handler != SIG_IGN || signals[i] == SIGALRM) /* such as under nohup */
			sigaction(signals[i], &action, NULL);
	}
	stall_guard_feed();
}

void stall_guard_feed(void)
{
	setitimer(ITIMER_REAL, &patience, NULL);
}

void stall_guard_stop(void)
{
	patience = (struct itimerval){};
	stall_guard_feed();
	has_leftover = false;
}

void stall_guard_set_leftover(const char *path)
{
	has_leftover = false;
	if (path)
		has_leftover = snprintf(leftover, sizeof(leftover), "%s", path) < PATH_MAX;
}
