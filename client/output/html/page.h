/* SPDX-License-Identifier: MIT */
#pragma once

/* The web pages, with their styles and scripts built in. */

#include "base/json.h"

/* The report's timeline, in base64, goes between these two. */
void print_report_start(FILE *out, json_object *findings);
void print_report_end(FILE *out);

/* The data is a FlameData, as flame.js describes it. */
void print_flame_page(FILE *out, json_object *data);

/* The page that hands a trace to the Perfetto UI. The caller frees it. NULL if out of memory. */
char *viewer_page(json_object *settings);
