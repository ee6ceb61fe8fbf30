/* SPDX-License-Identifier: MIT */

#include "daemon/apps/program.h"

#include "base/clock.h"
#include "base/log.h"

#define COMPLAINT_INTERVAL NS_PER_MINUTE

void program_unref(struct program *program)
{
	if (--program->references > 0)
		return;
	program->quota->memory -= sizeof(*program);
	free(program);
}

void program_log_fault(const struct program *program, const char *what)
{
	struct apps *apps = program->apps;
	uint64_t now = boot_time();

	if (now < apps->next_complaint)
		return;
	apps->next_complaint = now + COMPLAINT_INTERVAL;
	log_warning(0, "Process %d of user %u %s.", program->pid, program->quota->uid, what);
}
