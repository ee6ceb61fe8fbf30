/* SPDX-License-Identifier: MIT */
#pragma once

/* Which of the rotating files a window needs. */

#include "history/directory.h"
#include "model/header.h"
#include "stream/clipper.h"

/* Either a range of wall time, or the last so much elapsed time. */
struct window {
	uint64_t since, until; /* until may be NO_END */
	uint64_t last;
};

struct moment {
	struct boot_id boot;
	uint64_t time, wall_time;
};

/* By its name. */
bool file_may_overlap(const struct stored_file *file, uint64_t since, uint64_t until);
/* Reads when the file starts, or ends. Returns whether it could tell. */
bool find_moment(int directory_fd, struct stored_file *file, bool end, struct moment *ret);

/*
 * Keeps in the list only the files that may hold part of the range, by their names. now is the
 * wall time, or 0 if the directory is not this host's own. The last *ret_spare of them only follow
 * the range, and are for a gap that goes on into them.
 */
size_t select_range(struct stored_file *files, size_t count, const struct window *window,
		    uint64_t now, size_t *ret_spare);

/* Reads an unfinished file to find its length, since copying may have changed its age. */
void measure_unfinished(int directory_fd, struct stored_file *file);

/*
 * Keeps in the list only the files that hold that much time before a moment, or with NULL before
 * the end of the newest file. That takes reading how each file starts, since the clock may have
 * been set in between. *ret_start is on the clocks of the first file that is kept.
 */
size_t select_last(int directory_fd, struct stored_file *files, size_t count, uint64_t length,
		   const struct moment *end, struct moment *ret_start);
