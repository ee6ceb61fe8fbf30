/* SPDX-License-Identifier: MIT */
#pragma once

/* What import.c hands to the importer that it has chosen. */

#include "import/import.h"
#include "import/rebuilder.h"

struct importer {
	read_fn read; /* from the start of the unpacked data */
	void *userdata;
	struct rebuilder *rebuilder;
	struct import_outcome *outcome;
	const uint64_t *packed; /* how much of the file has been read */
	uint64_t offset;        /* of any damage */
};

/*
 * Each returns 0, -EMEDIUMTYPE if the input is not for it after all, or the input's error once all
 * that is sound is out. They stop early if the rebuilder has.
 */
int import_text(struct importer *importer, const char *start, size_t start_size);
int import_fxt(struct importer *importer);
int import_schedviz(struct importer *importer);

void note_unreadable(struct import_outcome *outcome, uint64_t number, const char *line);
