/* SPDX-License-Identifier: MIT */

#include "base/process.h"

#include <libgen.h>
#include <linux/capability.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/io.h"

#define TRACER_NICE (-20)

static bool has(unsigned capability)
{
	struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
	struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3] = {};

	return syscall(SYS_capget, &header, sets) == 0 &&
	       sets[CAP_TO_INDEX(capability)].effective & CAP_TO_MASK(capability);
}

bool may_trace(void)
{
	return has(CAP_SYS_ADMIN) || (has(CAP_BPF) && has(CAP_PERFMON));
}

bool may_read_others(void)
{
	return has(CAP_SYS_PTRACE) && (has(CAP_DAC_READ_SEARCH) || has(CAP_DAC_OVERRIDE)) &&
	       (has(CAP_CHECKPOINT_RESTORE) || has(CAP_SYS_ADMIN));
}

int find_daemon_program(const char *name, char path[static PATH_MAX])
{
	static const char *const places[] = {".", "../sbin"};
	CLEANUP(free) char *self = realpath("/proc/self/exe", NULL);
	const char *directory = self ? dirname(self) : NULL;

	for (size_t i = 0; directory && i < ELEMENTS(places); i++)
		if (snprintf(path, PATH_MAX, "%s/%s/%s", directory, places[i], name) < PATH_MAX &&
		    access(path, X_OK) == 0)
			return 0;
	snprintf(path, PATH_MAX, SBINDIR "/%s", name);
	return access(path, X_OK) < 0 ? -errno : 0;
}

bool boot_clock_is_shifted(void)
{
	char offsets[256];
	const char *line;

	if (read_attribute(offsets, sizeof(offsets), "/proc/self/timens_offsets") < 0)
		return false;
	line = strstr(offsets, "boottime");
	return line && line[strcspn(line, "123456789\n")] > '0';
}

void raise_priority(void)
{
	if (getpriority(PRIO_PROCESS, 0) == 0)
		setpriority(PRIO_PROCESS, 0, TRACER_NICE);
}

void restore_priority(void)
{
	if (getpriority(PRIO_PROCESS, 0) == TRACER_NICE)
		setpriority(PRIO_PROCESS, 0, 0);
}

void halve_priority(void)
{
	int nice = getpriority(PRIO_PROCESS, 0);

	if (nice < 0)
		setpriority(PRIO_PROCESS, 0, nice / 2);
}

void raise_file_limit(void)
{
	struct rlimit files;

	if (getrlimit(RLIMIT_NOFILE, &files) < 0)
		return;
	files.rlim_cur = files.rlim_max;
	setrlimit(RLIMIT_NOFILE, &files);
}
