/* SPDX-License-Identifier: MIT */

#include "client/output/stall-guard.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/time.h>

#include "base/clock.h"
#include "base/io.h"
#include "base/units.h"
#include "client/output/leftover.h"

static struct itimerval patience;
static char message[256];

static void on_alarm(int number)
{
	struct pollfd errors = {.fd = STDERR_FILENO, .events = POLLOUT};

	leftover_remove();
	/* Standard error may be the very pipe that has stalled. */
	if (poll(&errors, 1, 0) > 0)
		write_all(STDERR_FILENO, message, strlen(message));
	_exit(EXIT_FAILURE);
}

void stall_guard_start(uint64_t timeout)
{
	snprintf(message, sizeof(message),
		 "%s: Timed out: nothing could be read or written for %s. --timeout allows more.\n",
		 program_invocation_short_name, format_duration(timeout).text);
	patience.it_value = (struct timeval){(time_t)(timeout / NS_PER_SEC),
					     (suseconds_t)(timeout % NS_PER_SEC / NS_PER_US)};
	sigaction(SIGALRM, &(struct sigaction){.sa_handler = on_alarm}, NULL);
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
}
