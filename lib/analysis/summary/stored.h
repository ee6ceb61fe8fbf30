/* SPDX-License-Identifier: MIT */
#pragma once

/* The summaries in a directory, which are named as the rotating files are. */

#include "analysis/summary/encoding.h"
#include "history/directory.h"

/* Oldest first, and one that others were merged into before those. The caller frees *ret. */
int summaries_list(int directory_fd, struct stored_file **ret, size_t *ret_count);

/* Unpacks a whole file into *data, which it empties first. It fails unless the checksums hold. */
int summary_file_read(int fd, struct bytes *data);

/* Writes a whole file. */
int summary_file_write(struct summary *summary, write_fn write, void *userdata);

/* Whether a crash, or a copy, has left this one beside the last, which it was merged into. */
static inline bool summary_is_within(const struct summary_extent *extent,
				     const struct summary_extent *last)
{
	return extent->last_sequence <= last->last_sequence && extent->start >= last->start &&
	       extent->end <= last->end;
}
