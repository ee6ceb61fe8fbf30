/* SPDX-License-Identifier: MIT */

#include "client/commands/doctor/host.h"

#include <ctype.h>
#include <string.h>

#include "base/io.h"
#include "base/units.h"

void check_lockdown(const struct daemon_state *state, struct finding *finding)
{
	char modes[128] = "";

	read_attribute(modes, sizeof(modes), "/sys/kernel/security/lockdown");
	if (strstr(modes, "[confidentiality]"))
		conclude(finding, "Boot with lockdown=integrity.",
			 "The kernel's lockdown mode forbids BPF programs to read its memory.");
	else if (strstr(modes, "[integrity]"))
		conclude(finding, NULL,
			 "The kernel's lockdown mode is integrity, which allows tracing.");
}

/* Each line is NUMBER:CONTROLLER,...:PATH, and that of cgroup v2 has no controllers. */
static bool has_hierarchy(const char *lines, const char *controller)
{
	CLEANUP(free) char *copy = strdup(lines);

	for (char *rest = copy, *line; (line = strsep(&rest, "\n"));) {
		char *list;

		strsep(&line, ":");
		list = strsep(&line, ":");
		for (const char *name; (name = strsep(&list, ","));)
			if (strcmp(name, controller) == 0)
				return true;
	}
	return false;
}

void check_cgroups(const struct daemon_state *state, struct finding *finding)
{
	CLEANUP(free) char *lines = NULL;
	bool has_cpu, has_units;

	if (read_whole_file("/proc/self/cgroup", MIB, &lines) < 0)
		return;
	has_cpu = has_hierarchy(lines, "cpu");
	has_units = has_hierarchy(lines, "") || has_hierarchy(lines, "name=systemd");
	if (!has_cpu && !has_units)
		conclude(finding, "Mount cgroup2, and give each service a cgroup.",
			 "No hierarchy of cgroups tells services apart, so every neighbour counts "
			 "as 'own'.");
	else if (has_cpu || !has_hierarchy(lines, ""))
		conclude(finding, NULL,
			 "This host uses cgroup v1. A thread's cgroup is that of the cpu "
			 "controller if it has one of its own there, and otherwise systemd's.");
}

void check_pods(const struct daemon_state *state, struct finding *finding)
{
	const char *problem = json_get_text(state->status, "pod_names_error");

	if (problem)
		conclude(finding,
			 "Let it, as with 'sudo setfacl -m u:tracerd:rx /var/log/containers'. In a "
			 "container, mount that from the host. If the kubelet's links are "
			 "elsewhere, set ContainerLogs=.",
			 "%s", problem);
}

/* That is a choice, so it is no failure. */
void check_scheduler(const struct daemon_state *state, struct finding *finding)
{
	char name[256];

	if (read_attribute(name, sizeof(name), "/sys/kernel/sched_ext/root/ops") >= 0)
		conclude(finding, NULL,
			 "The sched_ext scheduler '%s' is in charge. Waits have their true "
			 "lengths. But a thread may wait for any CPU, while its causes and "
			 "culprits are only those of the CPU that the kernel had it on; and that "
			 "scheduler's own throttling does not show as such.",
			 name);
}

void check_isolation(const struct daemon_state *state, struct finding *finding)
{
	char cpus[256];

	if (read_attribute(cpus, sizeof(cpus), "/sys/devices/system/cpu/nohz_full") >= 0 &&
	    isdigit(*cpus))
		conclude(finding, NULL,
			 "These CPUs run without a tick (nohz_full): %s. They are traced like any "
			 "other. tracerd interrupts each once as it begins to record; CPUAffinity= "
			 "keeps its threads off them.",
			 cpus);
}
