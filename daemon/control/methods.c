/* SPDX-License-Identifier: MIT */

#include "daemon/control/methods.h"

#include <errno.h>
#include <limits.h>
#include <string.h>

#include "base/clock.h"
#include "base/log.h"
#include "control/protocol.h"
#include "daemon/control/monitor.h"
#include "daemon/control/reload.h"
#include "daemon/control/status.h"
#include "daemon/incidents/incidents.h"
#include "daemon/summaries/summaries.h"
#include "model/header.h"
#include "model/labels.h"

#define MESSAGE_SIZE (PATH_MAX + 256)

/* A call that waits for the store's thread. */
struct pending {
	struct varlink_call *call;
	struct service *service;
	bool names_file;
	uint64_t time;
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

	snprintf(message, sizeof(message), "The daemon cannot do that: %s.", error_text(error));
	fail(call, error, message);
}

static void get_status(struct varlink_call *call, json_object *parameters, void *userdata)
{
	varlink_reply(call, status_to_json(userdata));
}

static void list_categories(struct varlink_call *call, json_object *parameters, void *userdata)
{
	varlink_reply(call, apps_list_categories(((struct service *)userdata)->apps));
}

static void on_store_done(void *userdata, int result)
{
	CLEANUP(free) struct pending *pending = userdata;
	struct store_status store = continuous_status(pending->service->continuous);
	char message[MESSAGE_SIZE];
	json_object *reply;

	if (result < 0) {
		store_explain(pending->service->settings.store.directory, result, message,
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
		json_set(reply, "path", stored_path_to_json(pending->service, &store.rotated_file));
	varlink_reply(pending->call, reply);
}

/* After a pause, the directory is complete: its last summary is there too. */
static void on_steered(void *userdata, int result)
{
	struct pending *pending = userdata;

	if (result < 0 || continuous_is_on(pending->service->continuous) ||
	    summaries_flush(pending->service->summaries, on_store_done, pending) < 0)
		on_store_done(pending, result);
}

static void steer(struct varlink_call *call, struct service *service,
		  int (*action)(struct continuous *, work_done_fn, void *))
{
	struct pending *pending = malloc(sizeof(*pending));
	bool was_on = continuous_is_on(service->continuous);
	int r = -ENOMEM;

	if (pending) {
		*pending = (struct pending){call, service, action == continuous_rotate};
		r = action(service->continuous, on_steered, pending);
	}
	if (continuous_is_on(service->continuous) != was_on) {
		log_info("%s by user %u.", was_on ? "Paused" : "Resumed", varlink_caller(call));
		monitor_announce(service->monitor);
		incidents_follow(service->incidents);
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

/* A store that is failing still has the files from before. */
static void on_flushed(void *userdata, int result)
{
	CLEANUP(free) struct pending *pending = userdata;
	const struct service *service = pending->service;
	struct store_status store = continuous_status(service->continuous);
	json_object *reply = json_object_new_object();

	json_set_text(reply, "directory", service->settings.store.directory);
	json_set(reply, "current_file", stored_path_to_json(service, &store.open_file));
	json_set_text(reply, "boot_id", current_boot_id().text);
	json_set_number(reply, "time_ns", pending->time);
	json_set_number(reply, "wall_time_ns", wall_time_at(pending->time));
	json_set_number(reply, "unsummarized_since_ns",
			summaries_status(service->summaries).open_since);
	varlink_reply(pending->call, reply);
}

static void flush(struct varlink_call *call, json_object *parameters, void *userdata)
{
	struct pending *pending = malloc(sizeof(*pending));
	struct service *service = userdata;
	int r = -ENOMEM;

	if (pending) {
		*pending = (struct pending){call, service};
		r = continuous_flush(service->continuous, &pending->time, on_flushed, pending);
	}
	if (r < 0) {
		free(pending);
		fail_to_start(call, r);
	}
}

static void on_summarized(void *userdata, int result)
{
	varlink_reply(userdata, json_object_new_object());
}

static void summarize(struct varlink_call *call, json_object *parameters, void *userdata)
{
	int r = summaries_flush(((struct service *)userdata)->summaries, on_summarized, call);

	if (r < 0)
		fail_to_start(call, r);
}

static void on_reloaded(void *userdata, const char *failure, json_object *warnings)
{
	json_object *reply;

	if (failure) {
		varlink_error(userdata, INTERFACE ".BadConfiguration", "message", failure);
		return;
	}
	reply = json_object_new_object();
	json_set(reply, "warnings", json_object_get(warnings));
	varlink_reply(userdata, reply);
}

static void reload(struct varlink_call *call, json_object *parameters, void *userdata)
{
	int r = reload_start(userdata, on_reloaded, call);

	if (r < 0)
		fail_to_start(call, r);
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
	if (request->labels && labels_find_bad(request->labels))
		return "labels";
	if (!get_in_range(parameters, "duration_ns", 1, INT64_MAX, &request->duration))
		return "duration_ns";
	if (!get_in_range(parameters, "buffer_size", MIN_BUFFER_SIZE, MAX_BUFFER_SIZE,
			  &request->buffer_size))
		return "buffer_size";
	for (size_t i = 0; i < json_length(categories); i++)
		if (categories_add(&request->categories, json_text_at(categories, i)) < 0)
			return "categories";
	if (json_get_bool(parameters, "stacks"))
		strcpy(request->categories.stacks, ALL_THREADS);
	return NULL;
}

static void record(struct varlink_call *call, json_object *parameters, void *userdata)
{
	struct recording_request request = {.buffer_size = DEFAULT_BUFFER_SIZE,
					    .categories.kernel = CATEGORY_SCHED};
	const char *bad = parse_request(parameters, &request);
	CLEANUP(json_object_put) json_object *labels = NULL;
	struct service *service = userdata;
	char creator[32], message[MESSAGE_SIZE];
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

	labels = json_copy(service->settings.store.labels);
	/* A number, because looking up a name can block on the network. */
	snprintf(creator, sizeof(creator), "uid %u", varlink_caller(call));
	json_set_text(labels, "creator", creator);
	labels_merge(labels, request.labels);
	request.labels = labels;

	r = recordings_start(&service->recordings, call, &request);
	snprintf(message, sizeof(message), "There can be no user stacks: %s.", error_text(r));
	if (r == ERROR_NO_UNWINDER)
		varlink_error(call, INTERFACE ".NoUnwinder", "message", message);
	else if (r == ERROR_NO_USER_STACKS)
		fail(call, r, message);
	else if (r < 0)
		fail_to_start(call, r);
}

static const struct varlink_method methods[] = {
	{.name = "GetStatus", .handler = get_status},
	{.name = "ListCategories", .handler = list_categories},
	{.name = "Pause", .handler = pause_recording},
	{.name = "Resume", .handler = resume_recording},
	{.name = "Rotate", .handler = rotate},
	{.name = "Flush", .handler = flush},
	{.name = "Summarize", .handler = summarize},
	{.name = "Reload", .handler = reload},
	{.name = "Record",
	 .handler = record,
	 .parameters = {{"duration_ns", json_type_int},
			{"buffer_size", json_type_int},
			{"categories", json_type_array},
			{"labels", json_type_object},
			{"stacks", json_type_boolean}},
	 .upgrades = true},
	{},
};

const struct varlink_interface tracerd_interface = {
	.name = INTERFACE,
	.description =
#include "control/io.tracerd.varlink.inc"
		, .methods = methods,
};
