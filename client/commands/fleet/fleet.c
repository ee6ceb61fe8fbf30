/* SPDX-License-Identifier: MIT */

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>

#include "base/log.h"
#include "base/process.h"
#include "base/timestamp.h"
#include "client/commands/fleet/agent.h"
#include "client/commands/fleet/capture.h"
#include "client/commands/fleet/kubectl.h"
#include "client/commands/fleet/options.h"
#include "client/commands/fleet/summary.h"
#include "client/input/manifest.h"

#define DIRECTORY_MODE 0750
#define MAX_DEFAULT_NAMES 100

static int make_default_directory(char *name, size_t size, uint64_t time)
{
	int length = snprintf(name, size, "./fleet-%s", format_compact_time(time).text);

	for (int attempt = 2; mkdir(name, DIRECTORY_MODE) < 0; attempt++) {
		if (errno != EEXIST || attempt > MAX_DEFAULT_NAMES)
			return log_error(
				errno, "Cannot create %s: %m. Choose another place with -o.", name);
		snprintf(name + length, size - length, "-%d", attempt);
	}
	return 0;
}

/* Returns a descriptor, which holds the lock. */
static int lock_directory(const char *path, bool create)
{
	int r = create ? make_directories(path, DIRECTORY_MODE) : 0;
	CLEANUP(close) int fd = r < 0 ? -1 : open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	if (fd < 0)
		return log_error(r ?: errno,
				 "Cannot use %s as the directory: %m. Choose another with -o.",
				 path);
	if (flock(fd, LOCK_EX | LOCK_NB) < 0 && errno == EWOULDBLOCK)
		return log_error(EBUSY, "Another 'tracectl fleet' is writing to %s.", path);
	return TAKE_FD(fd);
}

static bool is_empty(const char *path)
{
	CLEANUP(closedir) DIR *directory = opendir(path);
	const struct dirent *entry;

	while (directory && (entry = readdir(directory)))
		if (strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0)
			return false;
	return true;
}

/* Only the files that its manifest lists, and only those that the new one does not have. */
static void remove_old_files(const struct fleet *fleet, const json_object *old)
{
	CLEANUP(json_object_put) json_object *kept = json_object_new_object();
	const json_object *hosts = manifest_hosts(fleet->manifest);

	for (size_t i = 0; i < json_length(hosts); i++)
		if (host_has_file(json_object_array_get_idx(hosts, i)))
			json_set(kept, host_name(json_object_array_get_idx(hosts, i)),
				 json_object_get(json_object_array_get_idx(hosts, i)));
	hosts = manifest_hosts(old);
	for (size_t i = 0; kept && i < json_length(hosts); i++) {
		const json_object *host = json_object_array_get_idx(hosts, i);
		CLEANUP(free) char *path = host_file_path(fleet->directory, host);
		CLEANUP(free) char *summaries = host_summary_path(fleet->directory, host);
		json_object *successor = json_get(kept, host_name(host), json_type_object);

		if (path && host_has_file(host) && !successor)
			unlink(path);
		if (summaries && json_get_text(host, "summary_file") &&
		    !json_get_text(successor, "summary_file"))
			unlink(summaries);
	}
}

static int add_hosts(struct fleet *fleet)
{
	CLEANUP(json_object_put) json_object *new_names = json_copy(fleet->names);
	const json_object *hosts = manifest_hosts(fleet->manifest);

	if (!new_names)
		return log_no_memory();
	for (size_t i = 0; i < json_length(hosts); i++)
		json_object_object_del(new_names, host_name(json_object_array_get_idx(hosts, i)));
	json_object_object_foreach(new_names, name, nothing) {
		(void)nothing;
		if (!manifest_add_host(fleet->manifest, name))
			return log_no_memory();
	}
	return 0;
}

static int resume(struct fleet *fleet, const char *kind)
{
	const json_object *hosts;
	int r = manifest_load(fleet->directory, &fleet->manifest);

	if (r < 0)
		return r;
	if (strcmp(json_get_text(fleet->manifest, "kind"), kind) != 0)
		return log_error(EINVAL, "%s is from 'fleet %s', not 'fleet %s'.", fleet->directory,
				 json_get_text(fleet->manifest, "kind"), kind);
	if (manifest_window(fleet->manifest).until == 0)
		return log_error(ENODATA,
				 "The recording in %s never began. Pass --force to make a new one.",
				 fleet->directory);
	hosts = manifest_hosts(fleet->manifest);
	for (size_t i = 0; i < json_length(hosts); i++) {
		json_object *host = json_object_array_get_idx(hosts, i);
		CLEANUP(free) char *path = host_file_path(fleet->directory, host);

		if (path && host_has_file(host) && access(path, F_OK) < 0)
			host_set_state(host, HOST_PENDING, "Its file has been removed.");
	}
	return 0;
}

static int ask_status(struct visit *visit, const void *userdata)
{
	CLEANUP(json_object_put) json_object *reply = NULL;
	int r = visit_measure_clock(visit) ?: visit_ask(visit, "status", NULL, &reply);
	json_object *status = json_get(reply, "status", json_type_object);
	const char *problem = json_get_text(status, "storage_error");

	if (r < 0 || !status)
		return r ?: -EBADMSG;
	json_set(visit->host, "status", json_object_get(status));
	host_set_state(visit->host, problem ? HOST_FAILED : HOST_OK, problem);
	return 0;
}

static bool is_wanting(const json_object *host)
{
	return host_state(host) != HOST_OK;
}

static int do_rounds(struct fleet_options *options)
{
	struct fleet *fleet = &options->fleet;
	const struct record_options *record = &options->record;

	if (options->action == FLEET_STATUS)
		return fleet_run_round(fleet, &(struct round){"Asking", is_wanting, ask_status});
	if (options->action == FLEET_RECORD && !options->resume)
		return fleet_record(fleet, record->request, record->start_at, record->duration);
	if (!options->resume)
		manifest_set_window(fleet->manifest, &options->window);
	return manifest_save(fleet->directory, fleet->manifest) ?: fleet_collect(fleet);
}

static int print_outcome(const struct fleet_options *options, bool json, bool is_kept)
{
	const struct fleet *fleet = &options->fleet;
	struct host_names wanting = name_hosts(fleet->manifest, is_wanting);
	bool can_resume = is_kept && manifest_window(fleet->manifest).until &&
			  name_hosts(fleet->manifest, host_lacks_file).count > 0;
	int r = 0;

	log_fleet_warnings(fleet->manifest);
	if (json) {
		json_set_text(fleet->manifest, "directory", fleet->directory);
		print_json(fleet->manifest);
	} else {
		r = options->action == FLEET_STATUS
			    ? print_fleet_status(fleet->manifest)
			    : print_fleet_files(fleet->manifest, fleet->directory);
	}
	fflush(stdout);
	if (wanting.count == 0)
		return r;
	log_error(0, "%zu of %zu hosts failed: %s.", wanting.count,
		  json_length(manifest_hosts(fleet->manifest)), wanting.text);
	if (can_resume)
		log_info("To collect only those, run the same command with: --resume -o %s",
			 fleet->directory);
	return -EREMOTEIO;
}

/* The caller puts *ret_old, the manifest of a capture that is being replaced. */
static int prepare(struct fleet_options *options, json_object **ret_old)
{
	const char *kind = fleet_action_names[options->action];
	struct fleet *fleet = &options->fleet;
	bool has_manifest = fleet->directory && manifest_exists(fleet->directory);

	if (options->resume)
		return resume(fleet, kind);
	if (fleet->directory && !options->force && !is_empty(fleet->directory))
		return log_error(EEXIST,
				 has_manifest
					 ? "%s holds a capture. Pass --resume to collect what it "
					   "lacks, or --force to replace it."
					 : "%s is not empty. Pass --force to write there anyway.",
				 fleet->directory);
	fleet->manifest = manifest_new(kind, options->labels);
	return has_manifest ? manifest_load(fleet->directory, ret_old) : 0;
}

static int find_nodes(struct fleet *fleet, bool wants_all)
{
	int r = kubectl_find_pods(&fleet->remote);

	if (r < 0 || !wants_all)
		return r;
	json_object_object_foreach(fleet->remote.pods, node, pod) {
		(void)pod;
		json_set(fleet->names, node, NULL);
	}
	return 0;
}

static int control(struct fleet_options *options, bool json)
{
	CLEANUP(json_object_put) json_object *old = NULL;
	struct fleet *fleet = &options->fleet;
	CLEANUP(close) int lock = -1;
	static char default_name[96];
	bool keeps_old;
	int r = 0;

	if (options->uses_kubectl)
		r = find_nodes(fleet,
			       !options->resume && json_object_object_length(fleet->names) == 0);
	fleet->directory = options->output;
	if (r >= 0 && !fleet->directory && options->action != FLEET_STATUS) {
		uint64_t start = options->window.since ?: options->record.start_at;

		r = make_default_directory(default_name, sizeof(default_name),
					   start ?: wall_time());
		fleet->directory = default_name;
	}
	if (r >= 0 && fleet->directory &&
	    (lock = lock_directory(fleet->directory, !options->resume)) < 0)
		r = lock;
	r = r ?: prepare(options, &old) ?: add_hosts(fleet) ?: fleet_catch_interrupts(fleet);
	if (r < 0)
		return r;

	raise_file_limit();
	r = do_rounds(options);
	if (r == -ECANCELED)
		log_error(r, "Interrupted.");
	keeps_old = name_hosts(old, host_has_file).count > 0 &&
		    name_hosts(fleet->manifest, host_has_file).count == 0;
	r = print_outcome(options, json, !keeps_old) ?: r;
	if (!keeps_old) {
		remove_old_files(fleet, old);
		return r;
	}
	return manifest_save(fleet->directory, old)
		       ?: log_error(ENODATA, "No file came, so %s keeps the capture that it had.",
				    fleet->directory);
}

static int run(struct invocation *invocation)
{
	struct fleet_options options;
	int status = EXIT_USAGE;

	if (fleet_options_parse(invocation, &options) >= 0)
		status = (options.action == FLEET_AGENT ? agent_serve(invocation->socket)
							: control(&options, invocation->json)) < 0
				 ? EXIT_FAILURE
				 : EXIT_SUCCESS;
	fleet_options_done(&options);
	return status;
}

const struct command fleet_command = {
	.name = "fleet",
	.summary = "Capture the same stretch of time on many hosts, or ask how they are",
	.arguments = "record|snapshot|status (--hosts LIST|@FILE | --kubectl) [OPTION...]",
	.help = fleet_help,
	.run = run,
};
