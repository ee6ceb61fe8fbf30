/* SPDX-License-Identifier: MIT */
#pragma once

/* What a file says about itself and its origin: a JSON object, laid out in docs/file-format.md. */

#include "model/categories.h"
#include "model/cpu-mask.h"

#define FORMAT_VERSION 1

/*
 * Describes a capture on this machine that starts at that wall time. It copies the labels, which
 * may be NULL. The caller puts the result, which is NULL if out of memory.
 */
json_object *header_new(json_object *labels, unsigned categories, uint64_t creation_time);
/* Describes a part of another file, whose origin and labels it keeps. */
json_object *header_for_excerpt(json_object *original, json_object *labels, uint64_t creation_time);
/* For another program's file, in that format, which says nothing of its origin. */
json_object *header_for_import(const char *format, unsigned categories);

/* What such a file cannot vouch for. */
struct import_limits {
	bool is_partial;  /* it holds only part of the schedule, so that no wait is certain */
	bool lacks_flags; /* a waker may be only the thread that an interrupt landed on */
	struct cpu_mask unrecorded_cpus;
};

void header_set_import_limits(json_object *header, const struct import_limits *limits);
/* Zeros for a header that sets none. */
void header_import_limits(const json_object *header, struct import_limits *ret);

unsigned header_categories(const json_object *header);
/* By its boot, or else by its name. */
bool headers_share_host(const json_object *a, const json_object *b);

/* Times can be compared only within one boot. Empty if unknown. */
struct boot_id {
	char text[33];
};

struct boot_id header_boot_id(const json_object *header);
struct boot_id current_boot_id(void);
bool boot_id_equal(const struct boot_id *a, const struct boot_id *b);
