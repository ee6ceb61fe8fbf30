/* SPDX-License-Identifier: MIT */
#pragma once

/* Spells FXT records in Chrome's trace event format. Those that it has no form for are left out. */

#include "fxt/fxt.h"

struct chrome_json;

/* The caller frees *ret with chrome_json_free(), which accepts NULL. */
int chrome_json_new(fxt_write_fn write, void *userdata, struct chrome_json **ret);
void chrome_json_free(struct chrome_json *json);

/* Text must be UTF-8. Once the output has failed, these all return its error. */
int chrome_json_write(struct chrome_json *json, const struct fxt_record *record);
int chrome_json_flush(struct chrome_json *json);
/* Ends the document, and flushes. */
int chrome_json_finish(struct chrome_json *json);
