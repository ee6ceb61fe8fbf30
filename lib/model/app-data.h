/* SPDX-License-Identifier: MIT */
#pragma once

/* What a program's event says. It never changes, and threads share it by reference count. */

#include <stdatomic.h>

#include "base/json.h"
#include "fxt/fxt.h"

#define MARK_CATEGORY "mark"

/* Its strings are UTF-8 and end in NUL. */
struct app_data {
	atomic_uint references;
	uint32_t size;
	atomic_size_t *meter; /* if not NULL, gets the size back when this is freed */
	uint32_t source;      /* for whoever made it */
	uint32_t n_arguments;
	uint64_t id; /* of an async or a flow; the number of events, for a loss */
	struct fxt_string category, name;
	struct fxt_argument arguments[];
};

/* Copies and mends the text. Returns a reference, or NULL if out of memory. */
struct app_data *app_data_new(struct fxt_string category, struct fxt_string name, uint64_t id,
			      const struct fxt_argument *arguments, size_t n_arguments);
struct app_data *app_data_ref(struct app_data *data);
/* Accepts NULL. */
void app_data_unref(struct app_data *data);
DEFINE_CLEANUP(struct app_data *, app_data_unref)

/* The first so many, or NULL for none. The caller puts it. */
json_object *app_arguments_to_json(const struct app_data *data, size_t count);

#define COUNTER_NAME_SIZE 256

/* Names the series of that argument of a counter. Returns whether it is a number, and so is one. */
bool app_counter_series(const struct app_data *data, size_t index,
			char ret[static COUNTER_NAME_SIZE]);
double app_counter_value(const struct fxt_argument *series);

static inline bool same_text(const struct fxt_string *a, const struct fxt_string *b)
{
	return a->size == b->size &&
	       (a->size == 0 || (b->text && memcmp(a->text, b->text, a->size) == 0));
}
