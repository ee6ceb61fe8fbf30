/* SPDX-License-Identifier: MIT */
#pragma once

/* The web pages, with their styles and scripts built in. */

#include "base/json.h"

/*
 * A report has findings number 0, and for a fleet those of each host after that, in the order in
 * which the first ranks them. Their timeline, in base64, goes between their start and their end.
 */
void print_report_start(FILE *out);
void print_findings_start(FILE *out, size_t number, json_object *findings);
void print_findings_end(FILE *out);
void print_report_end(FILE *out);

/* The data is a FlameData, as flame.js describes it. */
void print_flame_page(FILE *out, json_object *data);

/* The page that hands a trace to the Perfetto UI. The caller frees it. NULL if out of memory. */
char *viewer_page(json_object *settings);
