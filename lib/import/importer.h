/* SPDX-License-Identifier: MIT */
#pragma once

/* What import.c hands to the importer that it has chosen. */

#include "import/import.h"
#include "import/rebuilder.h"

struct importer {
	struct decompressor *input;
	const struct import_options *options;
	struct rebuilder *rebuilder;
	struct import_outcome *outcome;

	uint64_t offset;    /* of any damage */
	uint64_t file_size; /* if the file was read by importer_seekable(), and not as a stream */
	FILE *copy;
};

/*
 * Each returns 0, ERROR_NOT_A_TRACE if the input is not for it after all, or the input's error once
 * all that is sound is out. They stop early if the rebuilder has.
 */
int import_text(struct importer *importer);
int import_fxt(struct importer *importer);
int import_schedviz_archive(struct importer *importer);
int import_protobuf(struct importer *importer);
int import_perf_data(struct importer *importer);
int import_trace_dat(struct importer *importer);

/*
 * Before any of the input is read: gives it as a regular file, which is a temporary copy of input
 * that is compressed or piped. The descriptor remains the importer's. If the input is damaged, the
 * result is that error, and *ret_fd still has what is sound.
 */
int importer_seekable(struct importer *importer, int *ret_fd, uint64_t *ret_size);

/* Adds all that the source gives to *file, a temporary file that it makes if that is NULL. */
int append_to_temporary_file(FILE **file, read_fn read, void *userdata);

/* Returns ERROR_NOT_A_TRACE. See struct import_outcome. */
static inline int refuse(struct import_outcome *outcome, const char *refusal, const char *advice)
{
	outcome->refusal = refusal;
	outcome->advice = advice;
	return ERROR_NOT_A_TRACE;
}

static inline void note_unreadable(struct import_outcome *outcome, uint64_t number,
				   const char *line)
{
	if (outcome->unreadable++ > 0)
		return;
	outcome->first_unreadable = number;
	snprintf(outcome->unreadable_text, sizeof(outcome->unreadable_text), "%s",
		 line + strspn(line, " "));
}
