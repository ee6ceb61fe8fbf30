/* SPDX-License-Identifier: MIT */
#pragma once

/*
 * A fleet's directory: a file for each host, and the manifest, a JSON object that docs/fleets.md
 * lays out. Failures are logged.
 */

#include "base/json.h"
#include "history/selection.h"

#define MANIFEST_NAME "manifest.json"
#define HOST_FILE_SUFFIX ".fxt.zst"

enum host_state {
	HOST_PENDING,
	HOST_OK,
	HOST_PARTIAL, /* its recording lacks part of the time */
	HOST_FAILED,
	N_HOST_STATES,
};

/* The caller puts it. */
json_object *manifest_new(const char *kind, json_object *labels);
bool manifest_exists(const char *directory);
/* Every host in it has a safe name. The caller puts *ret. */
int manifest_load(const char *directory, json_object **ret);
int manifest_save(const char *directory, json_object *manifest);

/* On the controller's clock. Zeros until it has been set. */
struct window manifest_window(const json_object *manifest);
void manifest_set_window(json_object *manifest, const struct window *window);

json_object *manifest_hosts(const json_object *manifest);
/* Returns the entry, which stays the manifest's. */
json_object *manifest_add_host(json_object *manifest, const char *name);

const char *host_name(const json_object *host);
enum host_state host_state(const json_object *host);
/* error may be NULL. */
void host_set_state(json_object *host, enum host_state state, const char *error);
bool host_has_file(const json_object *host);
bool host_has_summaries(const json_object *host);
bool host_lacks_file(const json_object *host);
/* The caller frees these. NULL if out of memory. */
char *host_file_path(const char *directory, const json_object *host);
char *host_summary_path(const char *directory, const json_object *host);

bool host_clock_is_known(const json_object *host);
void host_set_clock(json_object *host, int64_t offset, uint64_t uncertainty);
/* What to add to the controller's time to get the host's. */
int64_t host_clock_correction(const json_object *host);
/* "+1.2s ±80us", or nothing. */
struct short_text format_host_clock(const json_object *host);

/* How many hosts pass the test, with the first few of their names. */
struct host_names {
	size_t count;
	char text[400];
};

struct host_names name_hosts(const json_object *manifest, bool (*test)(const json_object *host));
