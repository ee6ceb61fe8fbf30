/* SPDX-License-Identifier: MIT */

#include "client/commands/fleet/capture.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <systemd/sd-id128.h>

#include "base/log.h"
#include "base/replacement.h"
#include "base/timestamp.h"
#include "client/commands/fleet/protocol.h"
#include "client/input/manifest.h"

#define ID_KEY "recording_id"
#define TRIAL_PATIENCE (3 * NS_PER_SEC)
#define LEAST_PATIENCE (250 * NS_PER_MS)

/* What the visits of a round share. They only read it, and copy what they pass on. */
struct capture {
	const char *directory;
	struct window window;
	json_object *parameters, *labels;
};

static bool is_pending(const json_object *host)
{
	return host_state(host) == HOST_PENDING;
}

static bool is_untried(const json_object *host)
{
	return is_pending(host) && !host_clock_is_known(host);
}

static bool passed_trial(const json_object *host)
{
	return is_pending(host) && host_clock_is_known(host);
}

static bool awaits_arming(const json_object *host)
{
	return is_pending(host) && !json_get(host, "armed", json_type_boolean);
}

static bool may_be_armed(const json_object *host)
{
	return json_get_bool(host, "armed");
}

static json_object *request_for(const json_object *host, const struct capture *capture)
{
	json_object *request = json_object_new_object();

	json_set_text(request, "id", json_get_text(host, ID_KEY));
	json_set_number(request, "since_ns", capture->window.since + host_clock_correction(host));
	json_set_number(request, "until_ns", capture->window.until + host_clock_correction(host));
	return request;
}

static int rehearse(struct visit *visit, const void *userdata)
{
	return visit_measure_clock(visit);
}

/* A host that is reached too late stays pending, since its rotating files may have the time. */
static int arm(struct visit *visit, const void *userdata)
{
	const struct capture *capture = userdata;
	CLEANUP(json_object_put) json_object *reply = NULL;
	json_object *request;
	int r = visit_measure_clock(visit);

	if (r < 0)
		return r;
	request = request_for(visit->host, capture);
	json_set(request, "record", json_copy(capture->parameters));
	/* If no answer comes, it may still have been. */
	json_set_bool(visit->host, "armed", true);
	r = visit_ask(visit, "arm", request, &reply);
	if (r >= 0)
		json_set_bool(visit->host, "armed", json_get_bool(reply, "armed"));
	return r;
}

static int disarm(struct visit *visit, const void *capture)
{
	CLEANUP(json_object_put) json_object *reply = NULL;
	int r = visit_ask(visit, "discard", request_for(visit->host, capture), &reply);

	if (r >= 0)
		json_set_bool(visit->host, "armed", false);
	return r;
}

/* With these, a file that is passed on alone still tells where it is from and how far off. */
static json_object *labels_for(const json_object *host, json_object *common)
{
	json_object *labels = json_copy(common) ?: json_object_new_object(), *properties;

	if (!json_get(labels, "properties", json_type_object))
		json_set(labels, "properties", json_object_new_object());
	properties = json_get(labels, "properties", json_type_object);
	json_set_text(properties, "fleet.host", host_name(host));
	json_set(properties, "fleet.clock_offset_ns",
		 json_copy(json_object_object_get(host, "clock_offset_ns")));
	json_set(properties, "fleet.clock_uncertainty_ns",
		 json_copy(json_object_object_get(host, "clock_uncertainty_ns")));
	return labels;
}

/* The caller puts *ret, which is what follows the data. */
static int receive_data(struct visit *visit, int fd, int summary_fd, json_object **ret)
{
	for (;;) {
		CLEANUP(json_object_put) json_object *message = NULL;
		int r = visit_receive(visit, &message);

		if (r >= 0 && !json_get(message, "data", json_type_int)) {
			*ret = TAKE(message);
			return json_get_text(*ret, "source") ? 0 : -EBADMSG;
		}
		r = r
			    ?: remote_copy(visit->remote, json_get_number(message, "data"),
					   json_get_bool(message, "summary") ? summary_fd : fd);
		if (r < 0)
			return r;
	}
}

static void note_result(json_object *host, const char *path, uint64_t size,
			const json_object *result)
{
	static const char *const counts[] = {"events", "lost", "app_lost"};
	json_object *missing = json_get(result, "missing", json_type_array);

	if (json_get_text(host, ID_KEY) && json_length(missing) > 0)
		host_set_state(host, HOST_PARTIAL,
			       "Part of the time was not recorded. The file holds the rest.");
	else
		host_set_state(host, HOST_OK, NULL);
	json_set_text(host, "file", basename(path));
	json_set_number(host, "size", size);
	json_set_text(host, "source", json_get_text(result, "source"));
	json_set(host, "missing", json_object_get(missing));
	for (size_t i = 0; i < ELEMENTS(counts); i++)
		json_set_number(host, counts[i], json_get_number(result, counts[i]));
}

static int download(struct visit *visit, const struct capture *capture)
{
	CLEANUP(free) char *path = host_file_path(capture->directory, visit->host);
	CLEANUP(free) char *summary_path = host_summary_path(capture->directory, visit->host);
	CLEANUP(replacement_abandon) struct replacement file = {.fd = -1}, summaries = {.fd = -1};
	bool is_snapshot = !json_get_text(visit->host, ID_KEY);
	CLEANUP(json_object_put) json_object *result = NULL;
	json_object *request;
	off_t size;
	int r;

	visit->failed_to_write = capture->directory;
	r = path && summary_path ? replacement_begin(&file, path, 0640) : -ENOMEM;
	r = r ?: is_snapshot ? replacement_begin(&summaries, summary_path, 0640) : 0;
	if (r < 0)
		return r;
	request = request_for(visit->host, capture);
	json_set(request, "labels", labels_for(visit->host, capture->labels));
	json_set_bool(request, "summaries", is_snapshot);
	r = visit_send(visit, "fetch", request)
		    ?: receive_data(visit, file.fd, summaries.fd, &result);
	size = lseek(file.fd, 0, SEEK_CUR);
	if (r >= 0 && is_snapshot && json_get_number(result, "summarized_ns") > 0) {
		size += lseek(summaries.fd, 0, SEEK_CUR);
		r = replacement_finish(&summaries, true);
		json_set_text(visit->host, "summary_file", basename(summary_path));
		json_set_number(visit->host, "summarized_ns",
				json_get_number(result, "summarized_ns"));
	}
	r = r ?: replacement_finish(&file, true);
	if (r >= 0)
		note_result(visit->host, path, size, result);
	return r;
}

/* The clock stays as it was measured when the host was armed, which is nearer the time. */
static int collect(struct visit *visit, const void *capture)
{
	int r = host_clock_is_known(visit->host) ? 0 : visit_measure_clock(visit);

	r = r ?: download(visit, capture);
	/* Once the manifest has the file, a host that goes away has not failed. */
	if (r >= 0 && json_get_text(visit->host, ID_KEY) && visit->commit(visit) >= 0)
		disarm(visit, capture);
	return r;
}

/* The manifest keeps the time that has passed, so a second run finds it in the rotating files. */
static void cancel(struct fleet *fleet)
{
	const struct capture capture = {.window = manifest_window(fleet->manifest)};
	struct window passed = {capture.window.since, MIN(capture.window.until, wall_time())};
	size_t left;

	manifest_set_window(fleet->manifest,
			    passed.since < passed.until ? &passed : &(struct window){});
	manifest_save(fleet->directory, fleet->manifest);
	if (fleet_count(fleet, may_be_armed) == 0)
		return;
	log_info("Stopping the hosts' recordings. Another Ctrl-C leaves them running.");
	fleet_run_round(fleet, &(struct round){"Stopping", may_be_armed, disarm, &capture});
	left = fleet_count(fleet, may_be_armed);
	if (left > 0)
		log_warning(0, "Hosts that were not reached (%zu) stop by themselves at %s.", left,
			    format_local_time(capture.window.until).text);
}

static int collect_from(struct fleet *fleet, bool (*wants)(const json_object *host))
{
	CLEANUP(json_object_put)
	json_object *labels = json_copy(json_get(fleet->manifest, "labels", json_type_object));
	const struct capture capture = {fleet->directory, manifest_window(fleet->manifest),
					.labels = labels};

	int r;

	if (fleet_count(fleet, wants) == 0)
		return 0;
	r = fleet_wait_until(fleet, capture.window.since, "Waiting")
		    ?: fleet_wait_until(fleet, capture.window.until, "Recording");
	if (r < 0)
		cancel(fleet);
	return r ?: fleet_run_round(fleet, &(struct round){"Collecting", wants, collect, &capture});
}

int fleet_collect(struct fleet *fleet)
{
	return collect_from(fleet, host_lacks_file);
}

/* Only a trial shows how long arming will take. A few hosts that are silent do not hold it up. */
static int choose_start(struct fleet *fleet, uint64_t *ret)
{
	struct round trial = {"Reaching", is_untried, rehearse, .patience = TRIAL_PATIENCE};
	int r = fleet_run_round(fleet, &trial);
	uint64_t expected;

	trial.patience = 0;
	if (r >= 0 && fleet_count(fleet, is_untried) > fleet_count(fleet, passed_trial))
		r = fleet_run_round(fleet, &trial);
	expected = trial.total_time / fleet->parallel + trial.longest_time;
	*ret = roundup(wall_time() + expected * 3 / 2 + HEAD_START, 100 * NS_PER_MS);
	return r;
}

/* First each host gets its share of the time that is left, and then the others what they need. */
static int arm_all(struct fleet *fleet, const struct capture *capture,
		   bool (*goes_first)(const json_object *host))
{
	uint64_t left =
		capture->window.since - MIN(capture->window.since, wall_time() + HEAD_START);
	size_t turns = howmany(fleet_count(fleet, is_pending), fleet->parallel);
	struct round first = {"Arming", goes_first, arm, capture,
			      MAX(left / MAX(turns, 1), LEAST_PATIENCE)};

	return (turns > 1 ? fleet_run_round(fleet, &first) : 0)
		       ?: fleet_run_round(fleet,
					  &(struct round){"Arming", awaits_arming, arm, capture});
}

static int give_ids(const struct fleet *fleet)
{
	json_object *hosts = manifest_hosts(fleet->manifest);

	for (size_t i = 0; i < json_length(hosts); i++) {
		sd_id128_t id;
		int r = sd_id128_randomize(&id);

		if (r < 0)
			return log_error(r, "Cannot make a random id: %m");
		json_set_text(json_object_array_get_idx(hosts, i), ID_KEY, SD_ID128_TO_STRING(id));
	}
	return 0;
}

int fleet_record(struct fleet *fleet, json_object *parameters, uint64_t start, uint64_t duration)
{
	struct capture capture = {.parameters = parameters};
	bool has_trial = start == 0;
	size_t count;
	int r = give_ids(fleet) ?: has_trial ? choose_start(fleet, &start) : 0;

	if (r < 0)
		return r;
	capture.window = (struct window){start, start + duration};
	manifest_set_window(fleet->manifest, &capture.window);
	r = manifest_save(fleet->directory, fleet->manifest)
		    ?: arm_all(fleet, &capture, has_trial ? passed_trial : is_pending);
	count = fleet_count(fleet, is_pending);
	if (r < 0)
		cancel(fleet);
	else if (count > 0)
		log_info("Recording %s from %s on %s.", format_duration(duration).text,
			 format_local_milliseconds(start).text, format_counted(count, "host").text);
	return r ?: collect_from(fleet, is_pending);
}
