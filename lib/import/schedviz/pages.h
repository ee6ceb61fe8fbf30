/* SPDX-License-Identifier: MIT */
#pragma once

/*
 * The raw pages of ftrace's ring buffers, which are kept until the archive has given their
 * formats.
 */

#include "base/bytes.h"
#include "import/kernel/recording.h"

/* Starts out as zeros. */
struct pages {
	struct bytes header_format, formats;
	struct bytes extents; /* where each CPU's are in the file */
	FILE *file;
	uint64_t size;
};

void pages_done(struct pages *pages);

static inline void pages_done_at_exit(struct pages *pages)
{
	pages_done(pages);
}

/* Keeps all that the source gives. After damage, that is what came before it. */
int pages_keep(struct pages *pages, unsigned cpu, read_fn read, void *userdata);
int pages_add_to(struct pages *pages, struct recording *recording);
