/* SPDX-License-Identifier: MIT */

#include "daemon/storage/repair.h"

#include <errno.h>

#include "base/log.h"
#include "base/units.h"
#include "events/encoder.h"
#include "events/trace-file.h"

/* Encoding the sound events again is what ends their slices, and the file. */
struct rewrite {
	struct encoder *encoder;
	struct compressor *compressor;
	bool began;
	uint64_t start, end;
};

static int take_events(void *userdata, const struct event *events, size_t count)
{
	struct rewrite *rewrite = userdata;

	if (!rewrite->began) {
		int r = encoder_open(rewrite->encoder, events[0].time, events[0].header,
				     compressor_write, rewrite->compressor);
		if (r < 0)
			return r;
		rewrite->began = true;
		rewrite->start = events[0].time;
	}
	rewrite->end = events[count - 1].time;
	return encoder_write(rewrite->encoder, events, count);
}

static int repair(struct shelf *shelf, struct stored_file *file)
{
	CLEANUP(close) int fd = directory_open_file(shelf_directory_fd(shelf), file);
	CLEANUP(compressor_free) struct compressor *compressor = NULL;
	CLEANUP(encoder_free) struct encoder *encoder = NULL;
	struct trace_outcome outcome = {};
	struct rewrite rewrite;
	int r;

	/* Making room for an earlier one may have taken it. */
	if (fd < 0)
		return fd == -ENOENT ? 0 : fd;
	r = encoder_new(&encoder)
		    ?: compressor_new(file->compression, shelf_write, shelf, &compressor);
	r = r ?: shelf_begin_replacement(shelf, file);
	rewrite = (struct rewrite){encoder, compressor};
	r = r ?: trace_file_read(fd, take_events, &rewrite, &outcome);
	if (r < 0)
		return r;

	/* It was cut off within its header. */
	if (!outcome.any &&
	    (outcome.error == -ENODATA || outcome.error == -ENOMSG || file->size == 0))
		return unlinkat(shelf_directory_fd(shelf), file->name.text, 0) < 0 ? -errno : 0;
	if (!outcome.any || (outcome.error < 0 && !trace_is_damaged(&outcome)))
		return outcome.error;

	r = encoder_close(encoder, rewrite.end, outcome.complete) ?: compressor_finish(compressor);
	r = r ?: shelf_finish_file(shelf, rewrite.end - rewrite.start);
	if (r >= 0)
		log_info("Repaired %s, which had been left unfinished after %s.",
			 shelf_newest(shelf)->name.text,
			 format_duration(rewrite.end - rewrite.start).text);
	return r;
}

bool repair_unfinished_files(struct shelf *shelf, bool quiet)
{
	bool done = true;
	CLEANUP(free) struct stored_file *files = NULL;
	size_t count = 0;

	directory_list(shelf_directory_fd(shelf), OWN_FILES, &files, &count);
	for (size_t i = 0; i < count; i++) {
		int r = files[i].finished ? 0 : repair(shelf, &files[i]);

		shelf_abandon_file(shelf);
		if (r < 0 && !quiet)
			log_warning(r, "Cannot repair %s: %m. It stays as it is.",
				    files[i].name.text);
		done = done && r != -ENOSPC && r != -EDQUOT;
	}
	return done;
}
