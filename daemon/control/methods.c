/* SPDX-License-Identifier: MIT */

#include "daemon/control/methods.h"

#include <errno.h>
#include <limits.h>
#include <string.h>
#include <systemd/sd-daemon.h>

#include "base/clock.h"
#include "base/log.h"
#include "control/protocol.h"
#include "events/header.h"

#define MESSAGE_SIZE (PATH_MAX + 256)

/* A call that waits for the store's thread. */
struct pending {
	struct varlink_call *call;
	struct service *service;
	bool names_file;
};

static void fail(struct varlink_call *call, int error, const char *message)
{
	json_object *parameters = json_object_new_object();

	json_set_text(parameters, "message", message);
	json_set_integer(parameters, "errno", -error);
	varlink_error_with(call, INTERFACE ".Failed", parameters);
}

static void fail_to_start(struct varlink_call *call, int error)
{
	char message[MESSAGE_SIZE];

	snprintf(message, sizeof(message), "The daemon cannot do that: %s.", strerror(-error));
	fail(call, error, message);
}

static void set_path(json_object *object, const char *key, const struct service *service,
		     const struct stored_name *name)
{
	char path[MESSAGE_SIZE];

	snprintf(path, sizeof(path), "%s/%s", service->options->store.directory, name->text);
	json_set_text(object, key, *name->text ? path : NULL);
}

static void get_status(struct varlink_call *call, json_object *parameters, void *userdata)
{
	const struct service *service = userdata;
	const char *directory = service->options->store.directory;
	struct feed_status feed = feed_status(service->feed);
	struct store_status store = continuous_status(service->continuous);
	uint64_t max_disk = store.usage.max_bytes ?: service->options->store.max_disk;
	json_object *status = json_object_new_object();
	char problem[MESSAGE_SIZE];

	feed.counts.lost += store.lost;
	store_explain(directory, store.error, problem, sizeof(problem));

	json_set_bool(status, "recording", continuous_is_on(service->continuous));
	event_counts_to_json(&feed.counts, status);
	json_set_bool(status, "attached", feed.attached);
	json_set_number(status, "clients", service->recordings.count);
	json_set_number(status, "threads", feed.threads);
	json_set_number(status, "rings", feed.rings);
	json_set_number(status, "ring_size", service->options->ring_size);
	json_set_text(status, "directory", directory);
	set_path(status, "current_file", service, &store.open_file);
	json_set_number(status, "files", store.usage.files);
	json_set_number(status, "disk_used", store.usage.bytes);
	json_set(status, "max_disk", max_disk ? json_object_new_uint64(max_disk) : NULL);
	json_set_text(status, "storage_error", store.error ? problem : NULL);
	json_set_text(status, "version", PACKAGE_VERSION);
	json_set_integer(status, "pid", getpid());
	json_set_number(status, "uptime_ns", boot_time() - service->start_time);
	varlink_reply(call, status);
}

static void on_store_done(void *userdata, int result)
{
	CLEANUP(free) struct pending *pending = userdata;
	struct store_status store = continuous_status(pending->service->continuous);
	char message[MESSAGE_SIZE];
	json_object *reply;

	if (result < 0) {
		store_explain(pending->service->options->store.directory, result, message,
			      sizeof(message));
		fail(pending->call, result, message);
		return;
	}
	if (pending->names_file && !*store.rotated_file.text) {
		varlink_error(
			pending->call, INTERFACE ".NotRecording", "message",
			"No file was open, because writing had failed. A new one is open now.");
		return;
	}
	reply = json_object_new_object();
	if (pending->names_file)
		set_path(reply, "file", pending->service, &store.rotated_file);
	varlink_reply(pending->call, reply);
}

static void steer(struct varlink_call *call, struct service *service,
		  int (*action)(struct continuous *, work_done_fn, void *))
{
	struct pending *pending = malloc(sizeof(*pending));
	bool was_on = continuous_is_on(service->continuous);
	int r = -ENOMEM;

	if (pending) {
		*pending = (struct pending){call, service, action == continuous_rotate};
		r = action(service->continuous, on_store_done, pending);
	}
	if (continuous_is_on(service->continuous) != was_on) {
		log_info("%s by user %u.", was_on ? "Paused" : "Resumed", varlink_caller(call));
		sd_notify(false, was_on ? "STATUS=Paused" : "STATUS=Recording");
	}
	if (r < 0) {
		free(pending);
		fail_to_start(call, r);
	}
}

static void pause_recording(struct varlink_call *call, json_object *parameters, void *userdata)
{
	steer(call, userdata, continuous_pause);
}

static void resume_recording(struct varlink_call *call, json_object *parameters, void *userdata)
{
	steer(call, userdata, continuous_resume);
}

static void rotate(struct varlink_call *call, json_object *parameters, void *userdata)
{
	struct service *service = userdata;

	if (continuous_is_on(service->continuous))
		steer(call, service, continuous_rotate);
	else
		varlink_error(call, INTERFACE ".NotRecording", "message",
			      "Continuous recording is paused, so no file is open. Start it with "
			      "'tracectl resume'.");
}

/* Leaves *value as it is if the parameter is missing. */
static bool get_in_range(const json_object *parameters, const char *name, uint64_t least,
			 uint64_t most, uint64_t *value)
{
	if (!json_get(parameters, name, json_type_int))
		return true;
	*value = json_get_number(parameters, name);
	return *value >= least && *value <= most;
}

static const char *parse_request(json_object *parameters, struct recording_request *request)
{
	json_object *categories = json_get(parameters, "categories", json_type_array);

	request->labels = json_get(parameters, "labels", json_type_object);
	if (request->labels && header_find_bad_label(request->labels))
		return "labels";
	if (!get_in_range(parameters, "duration_ns", 1, INT64_MAX, &request->duration))
		return "duration_ns";
	if (!get_in_range(parameters, "buffer_size", MIN_BUFFER_SIZE, MAX_BUFFER_SIZE,
			  &request->buffer_size))
		return "buffer_size";
	for (size_t i = 0; i < json_length(categories); i++)
		if (!category_is_known(
			    json_object_get_string(json_object_array_get_idx(categories, i)) ?: ""))
			return "categories";
	return NULL;
}

static void record(struct varlink_call *call, json_object *parameters, void *userdata)
{
	struct recording_request request = {.buffer_size = DEFAULT_BUFFER_SIZE};
	const char *bad = parse_request(parameters, &request);
	CLEANUP(json_object_put) json_object *labels = NULL;
	struct service *service = userdata;
	char creator[32];
	int r;

	if (bad) {
		varlink_invalid_parameter(call, bad);
		return;
	}
	if (service->recordings.count >= MAX_RECORDINGS) {
		varlink_error(call, INTERFACE ".TooManyClients", "message",
			      "Too many recordings are in progress. Try again when one has ended.");
		return;
	}

	/* A number, because looking up a name can block on the network. */
	labels = json_object_get(request.labels) ?: json_object_new_object();
	snprintf(creator, sizeof(creator), "uid %u", varlink_caller(call));
	if (!json_get_text(labels, "creator"))
		json_set_text(labels, "creator", creator);
	request.labels = labels;

	r = recordings_start(&service->recordings, call, &request);
	if (r < 0)
		fail_to_start(call, r);
}

static const struct varlink_method methods[] = {
	{.name = "GetStatus", .handler = get_status},
	{.name = "Pause", .handler = pause_recording},
	{.name = "Resume", .handler = resume_recording},
	{.name = "Rotate", .handler = rotate},
	{.name = "Record",
	 .handler = record,
	 .parameters = {{"duration_ns", json_type_int},
			{"buffer_size", json_type_int},
			{"categories", json_type_array},
			{"labels", json_type_object}},
	 .upgrades = true},
	{},
};

const struct varlink_interface tracerd_interface = {
	.name = INTERFACE,
	.description =
#include "control/io.tracerd.varlink.inc"
		, .methods = methods,
};
