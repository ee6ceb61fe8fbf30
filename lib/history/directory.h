/* SPDX-License-Identifier: MIT */
#pragma once

/*
 * The rotating files. Their names are the only index:
 *
 *   tracerd-0000000041-20261225T140207Z-60s.fxt.zst
 *   tracerd-0000000042-20261225T140307Z.fxt.zst.part
 *
 * The sequence number keeps them in order when the wall clock steps back. A step of a second or
 * more starts a new file, so the start and the length tell which wall times a file holds.
 */

#include <stdbool.h>
#include <stdint.h>

#include "base/clock.h"
#include "codec/codec.h"

#define UNFINISHED_SUFFIX ".part"
/* Incidents are in here, under the same kind of name. Their properties start with the prefix. */
#define INCIDENT_DIRECTORY "incidents"
#define INCIDENT_PREFIX "incident."
/* Hidden, since scripts take every entry that a glob finds in the directory for a trace. */
#define SUMMARY_DIRECTORY ".summaries"

/* How far a name may be off: it is rounded, and the clock may have made smaller steps. */
#define NAME_TOLERANCE (3 * NS_PER_SEC)

enum stored_format {
	STORED_FXT,
	STORED_FXT_ZSTD,
	STORED_PACKED,
	STORED_SUMMARY,
	N_STORED_FORMATS,
};

extern const struct stored_format_info {
	const char *name; /* for Compress= */
	const char *extension;
	const struct codec *codec; /* NULL for a summary */
	enum compression compression;
} stored_formats[N_STORED_FORMATS];

struct stored_name {
	char text[80];
};

struct stored_file {
	struct stored_name name;
	uint64_t sequence;
	uint64_t start, modified; /* wall time; the start is to the second */
	uint64_t length;          /* to the second; for an unfinished file, up to its last change */
	uint64_t size;
	enum stored_format format;
	bool finished;
};

struct stored_name stored_name_for(const struct stored_file *file);

enum listing {
	OWN_FILES,
	ANY_TRACES, /* these two have links too, which others have made, and are only for reading */
	ANY_SUMMARIES,
};

/* Lists tracerd's files and no others, oldest first. The caller frees *ret. */
int directory_list(int directory_fd, enum listing listing, struct stored_file **ret,
		   size_t *ret_count);
/*
 * Leaves one of each in such a list, and returns how many that is. A copied directory may hold a
 * file both finished and unfinished, or both compressed and not. If it holds two series
 * with the same numbers, the list goes by wall time instead.
 */
size_t directory_drop_copies(struct stored_file *files, size_t count);
/* Returns a descriptor. If the file has been finished since it was listed, updates *file. */
int directory_open_file(int directory_fd, struct stored_file *file);
