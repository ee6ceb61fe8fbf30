/* SPDX-License-Identifier: MIT */

#include <errno.h>
#include <libgen.h>
#include <limits.h>
#include <string.h>
#include <sys/statvfs.h>

#include "base/io.h"
#include "base/process.h"
#include "base/text.h"
#include "client/commands/doctor/host.h"
#include "client/input/daemon-link.h"
#include "client/options/command.h"
#include "control/client.h"
#include "control/protocol.h"

#define TIMEOUT_SECONDS 10
/* Two files of the default size: the open one, and the next. */
#define MIN_FREE_SPACE (32 * MIB)

static void check_btf(const struct daemon_state *state, struct finding *finding)
{
	if (access(KERNEL_BTF_PATH, R_OK) == 0)
		conclude(finding, NULL, "The kernel describes itself in %s.", KERNEL_BTF_PATH);
	else
		conclude(finding,
			 "Boot a kernel built with CONFIG_DEBUG_INFO_BTF=y, as current "
			 "distributions' "
			 "are. In a container, mount the host's /sys/kernel/btf.",
			 "Cannot read %s: %m.", KERNEL_BTF_PATH);
}

static void check_privileges(const struct daemon_state *state, struct finding *finding)
{
	if (may_trace())
		conclude(finding, NULL, "You may trace, with or without the service.");
	else if (state->connect_error == 0)
		conclude(finding, NULL, "You may use the service.");
	else
		conclude(finding,
			 "Use sudo, or use the service as a member of the " CONTROL_GROUP " group.",
			 "You have neither CAP_BPF and CAP_PERFMON nor access to a running "
			 "service.");
}

static void check_socket(const struct daemon_state *state, struct finding *finding)
{
	if (state->connect_error)
		explain_connect_error(state->socket, state->connect_error, finding->detail,
				      finding->fix, FINDING_SIZE);
	else if (!state->status)
		conclude(finding,
			 "See why in 'journalctl -u tracerd', then 'sudo systemctl restart "
			 "tracerd'.",
			 "Nothing answers on %s: %s.", state->socket, strerror(-state->call_error));
	else
		conclude(finding, NULL, "tracerd %s answers on %s; continuous recording is %s.",
			 json_get_text(state->status, "version") ?: "?", state->socket,
			 json_get_bool(state->status, "recording") ? "on" : "paused");
}

/* The directory may not have been made yet. */
static int stat_nearest(const char *directory, struct statvfs *ret)
{
	char copy[PATH_MAX], *path = copy;

	snprintf(copy, sizeof(copy), "%s", directory);
	for (; statvfs(path, ret) < 0; path = dirname(path))
		if (strlen(path) <= 1)
			return -errno;
	return 0;
}

static void check_disk(const struct daemon_state *state, struct finding *finding)
{
	const char *directory = json_get_text(state->status, "directory") ?: DEFAULT_DIRECTORY;
	const char *failure = json_get_text(state->status, "storage_error");
	uint64_t budget = json_get_number(state->status, "max_disk");
	uint64_t used = json_get_number(state->status, "disk_used") +
			json_get_number(state->status, "summary_disk_used");
	uint64_t needed = budget ? budget - MIN(used, budget) : MIN_FREE_SPACE, available;
	struct statvfs disk;

	if (failure) {
		conclude(finding,
			 "Free some space, or make the directory writable for tracerd. It resumes "
			 "by "
			 "itself.",
			 "%s", failure);
		return;
	}
	if (stat_nearest(directory, &disk) < 0) {
		conclude(finding, "Choose another --dir.", "Cannot examine %s: %m.", directory);
		return;
	}

	available = disk.f_bavail * disk.f_frsize;
	if (!state->status && (disk.f_flag & ST_RDONLY))
		conclude(finding, "Remount it read-write, or choose another --dir.",
			 "%s is on a read-only file system.", directory);
	else if (available < needed)
		conclude(finding, "Free some space, lower --max-disk, or choose another --dir.",
			 "%s has %s free, but the files may need %s more.", directory,
			 format_size(available).text, format_size(needed).text);
	else
		conclude(finding, NULL, "%s has %s free.", directory, format_size(available).text);
}

/* A short history is a choice, so it is no failure. */
static void check_history(const struct daemon_state *state, struct finding *finding)
{
	uint64_t budget = json_get_number(state->status, "history_budget_ns");
	uint64_t packed = json_get_number(state->status, "packed_budget_ns");
	uint64_t max_age = json_get_number(state->status, "max_age_ns");

	if (budget == 0)
		conclude(finding, NULL,
			 "How far back the files will reach shows only while tracerd records.");
	else if (budget >= max_age)
		conclude(finding, NULL, "At this rate there is room for the events of all %s.",
			 format_duration(max_age).text);
	else if (packed > budget)
		conclude(finding, NULL,
			 "At this rate there is room for the events of %s. With Compress=packed it "
			 "would be about %s.",
			 format_duration(budget).text, format_duration(MIN(packed, max_age)).text);
	else
		conclude(finding, NULL, "At this rate there is room for the events of %s.",
			 format_duration(budget).text);
}

/* Nothing mends this, so it is no failure. */
static void check_switches(const struct daemon_state *state, struct finding *finding)
{
	uint64_t missing = json_get_number(state->status, "unreported_switches");

	if (missing > 0)
		conclude(finding, NULL,
			 "This kernel did not report %s of its context switches. Some kernels "
			 "report none while certain threads run. The runs and waits around those "
			 "count as unknown.",
			 format_count(missing).text);
	else if (json_get_number(state->status, "switches") > 0 &&
		 json_get(state->status, "unreported_switches", json_type_int))
		conclude(finding, NULL, "No context switch has been found unreported so far.");
	else
		conclude(finding, NULL,
			 "Whether the kernel reports every context switch shows only while tracerd "
			 "0.2 or later records.");
}

static const struct {
	const char *name;
	void (*check)(const struct daemon_state *state, struct finding *finding);
} checks[] = {
	{"btf", check_btf},
	{"privileges", check_privileges},
	{"socket", check_socket},
	{"disk", check_disk},
	{"switches", check_switches},
	{"history", check_history},
	{"lockdown", check_lockdown},
	{"cgroups", check_cgroups},
	{"pods", check_pods},
	{"scheduler", check_scheduler},
	{"isolation", check_isolation},
};

static void print_finding(const char *name, const struct finding *finding)
{
	printf("%-5s %-11s ", *finding->fix ? "FAIL" : "ok", name);
	print_escaped(stdout, finding->detail);
	putchar('\n');
	if (*finding->fix)
		printf("%17s Fix: %s\n", "", finding->fix);
}

static json_object *finding_to_json(const char *name, const struct finding *finding)
{
	json_object *entry = json_object_new_object();

	json_set_text(entry, "name", name);
	json_set_bool(entry, "ok", !*finding->fix);
	json_set_text(entry, "detail", finding->detail);
	json_set_text(entry, "fix", *finding->fix ? finding->fix : NULL);
	return entry;
}

static int run(struct invocation *invocation)
{
	CLEANUP(json_object_put) json_object *reply = NULL, *result = NULL;
	CLEANUP(close) int fd = -1;
	struct daemon_state state;
	json_object *list;
	bool healthy = true;

	if (parse_plain(invocation, 0) < 0)
		return EXIT_USAGE;
	fd = socket_connect(invocation->socket);
	state = (struct daemon_state){.socket = invocation->socket, .connect_error = MIN(fd, 0)};
	if (fd >= 0)
		state.call_error = varlink_call(fd, INTERFACE ".GetStatus", NULL, false,
						TIMEOUT_SECONDS, &reply)
					   ?: -EPROTO;
	if (!json_get_text(reply, "error"))
		state.status = json_get(reply, "parameters", json_type_object);

	result = json_object_new_object();
	list = json_object_new_array();
	for (size_t i = 0; i < ELEMENTS(checks); i++) {
		struct finding finding = {};

		checks[i].check(&state, &finding);
		if (!*finding.detail)
			continue;
		healthy = healthy && !*finding.fix;
		json_append(list, finding_to_json(checks[i].name, &finding));
		if (!invocation->json)
			print_finding(checks[i].name, &finding);
	}
	json_set_bool(result, "ok", healthy);
	json_set(result, "checks", list);
	if (invocation->json)
		print_json(result);
	return healthy ? EXIT_SUCCESS : EXIT_FAILURE;
}

const struct command doctor_command = {
	.name = "doctor",
	.summary = "Check the kernel, privileges, socket, disk and history, and name each fix",
	.arguments = "[OPTION...]",
	.run = run,
};
