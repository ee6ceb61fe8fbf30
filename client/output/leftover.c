/* SPDX-License-Identifier: MIT */

#include "client/output/leftover.h"

#include <limits.h>
#include <signal.h>
#include <stdatomic.h>

#include "base/macros.h"

static char leftover[PATH_MAX];
static atomic_bool has_leftover;

void leftover_remove(void)
{
	if (has_leftover)
		unlink(leftover);
}

static void on_signal(int number)
{
	leftover_remove();
	raise(number);
}

void leftover_set(const char *path)
{
	static const int endings[] = {SIGHUP, SIGINT, SIGTERM};
	const struct sigaction action = {.sa_handler = on_signal, .sa_flags = SA_RESETHAND};

	has_leftover = false;
	if (!path)
		return;
	has_leftover = snprintf(leftover, sizeof(leftover), "%s", path) < PATH_MAX;
	for (size_t i = 0; i < ELEMENTS(endings); i++) {
		struct sigaction old;

		sigaction(endings[i], NULL, &old);
		if (old.sa_handler != SIG_IGN) /* as it is under nohup */
			sigaction(endings[i], &action, NULL);
	}
}
