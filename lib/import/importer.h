/* SPDX-License-Identifier: MIT */
#pragma once

/* What import.c hands to the importer that it has chosen. */

#include "import/import.h"
#include "import/rebuilder.h"

struct importer {
	struct decompressor *input;
	struct rebuilder *rebuilder;
	struct import_outcome *outcome;

	uint64_t offset; /* of any damage */
};

/*
 * Each returns 0, ERROR_NOT_A_TRACE if the input is not for it after all, or the input's error once
 * all that is sound is out. They stop early if the rebuilder has.
 */
int import_text(struct importer *importer);
int import_fxt(struct importer *importer);
int import_schedviz(struct importer *importer);

static inline void note_unreadable(struct import_outcome *outcome, uint64_t number,
				   const char *line)
{
	if (outcome->unreadable++ > 0)
		return;
	outcome->first_unreadable = number;
	snprintf(outcome->unreadable_text, sizeof(outcome->unreadable_text), "%s",
		 line + strspn(line, " "));
}
