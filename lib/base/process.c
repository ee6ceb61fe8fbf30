/* SPDX-License-Identifier: MIT */

#include "base/process.h"

#include <linux/capability.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/io.h"

#define TRACER_NICE (-20)

static bool has(const struct __user_cap_data_struct *sets, unsigned capability)
{
	return sets[CAP_TO_INDEX(capability)].effective & CAP_TO_MASK(capability);
}

bool may_trace(void)
{
	struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
	struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3] = {};

	if (syscall(SYS_capget, &header, sets) < 0)
		return false;
	return has(sets, CAP_SYS_ADMIN) || (has(sets, CAP_BPF) && has(sets, CAP_PERFMON));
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
