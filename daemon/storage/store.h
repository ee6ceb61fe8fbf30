/* SPDX-License-Identifier: MIT */
#pragma once

/*
 * The sink that cuts the stream into rotating files. One thread uses it, store_status() and
 * store_propose() aside.
 */

#include <limits.h>

#include "daemon/storage/trace-directory.h"
#include "model/categories.h"
#include "model/event.h"

struct store_options {
	char directory[PATH_MAX];
	struct categories categories;
	enum stored_format format;
	uint64_t rotate_size, rotate_every;
	struct disk_limits limits;
	json_object *labels; /* may be NULL; the store makes its own copy */
};

struct store_status {
	/* Empty if there is none. The second is what the last store_rotate() finished. */
	struct stored_name open_file, rotated_file;
	struct disk_usage usage;
	uint64_t budget;        /* how long the capacity lasts at the recent rate; 0 if unknown */
	uint64_t packed_budget; /* about how long it would with packed files */
	int error;              /* why nothing is being written, or 0 */
	uint64_t lost;          /* events that could not be written */
};

struct store;

/* Does not touch the disk yet. The caller frees *ret with store_free(), which accepts NULL. */
int store_new(const struct store_options *options, struct store **ret);
void store_free(struct store *store);

/*
 * An event_sink_fn and work_fns, whose first argument is the store. A failure is logged. The store
 * then counts what it has to drop, and tries again as time passes.
 */
int store_write(void *userdata, const struct event *events, size_t count);
int store_start(void *userdata, uint64_t time);
int store_rotate(void *userdata, uint64_t time);
int store_stop(void *userdata, uint64_t time);
/* Makes all that it has been given readable. */
int store_tick(void *userdata, uint64_t time);

/* Leaves options for store_adopt(), which must have returned before the next call. */
void store_propose(struct store *store, const struct store_options *options, bool will_record);
/* A work_fn. If it cannot use a new directory, it fails and changes nothing. */
int store_adopt(void *userdata, uint64_t time);

struct store_status store_status(struct store *store);
/* Says in a sentence or two what is wrong. */
void store_explain(const char *directory, int error, char *text, size_t size);
