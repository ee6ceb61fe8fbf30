/* SPDX-License-Identifier: MIT */

#include "daemon/storage/repair.h"

#include <errno.h>

#include "base/log.h"
#include "base/units.h"
#include "codec/codec.h"
#include "codec/fxt/encoder.h"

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

static int repair(struct trace_directory *directory, struct stored_file *file)
{
	CLEANUP(close) int fd = directory_open_file(trace_directory_directory_fd(directory), file);
	CLEANUP(compressor_free) struct compressor *compressor = NULL;
	CLEANUP(encoder_free) struct encoder *encoder = NULL;
	struct trace_outcome outcome = {};
	struct rewrite rewrite;
	int r;

	/* Making room for an earlier one may have taken it. */
	if (fd < 0)
		return fd == -ENOENT ? 0 : fd;
	r = encoder_new(&encoder)
		    ?: compressor_new(file->compression, trace_directory_write, directory,
				      &compressor);
	r = r ?: trace_directory_begin_replacement(directory, file);
	rewrite = (struct rewrite){encoder, compressor};
	r = r ?: trace_file_read(fd, take_events, &rewrite, &outcome);
	if (r < 0)
		return r;

	/* It was cut off within its header. */
	if (!outcome.any &&
	    (outcome.error == -ENODATA || outcome.error == -ENOMSG || file->size == 0))
		return unlinkat(trace_directory_directory_fd(directory), file->name.text, 0) < 0
			       ? -errno
			       : 0;
	if (!outcome.any || (outcome.error < 0 && !trace_is_damaged(&outcome)))
		return outcome.error;

	r = encoder_close(encoder, rewrite.end, outcome.complete) ?: compressor_finish(compressor);
	r = r ?: trace_directory_finish_file(directory, rewrite.end - rewrite.start);
	if (r >= 0)
		log_info("Repaired %s, which had been left unfinished after %s.",
			 trace_directory_newest(directory)->name.text,
			 format_duration(rewrite.end - rewrite.start).text);
	return r;
}

bool repair_unfinished_files(struct trace_directory *directory, bool quiet)
{
	bool done = true;
	CLEANUP(free) struct stored_file *files = NULL;
	size_t count = 0;

	directory_list(trace_directory_directory_fd(directory), OWN_FILES, &files, &count);
	for (size_t i = 0; i < count; i++) {
		int r = files[i].finished ? 0 : repair(directory, &files[i]);

		trace_directory_abandon_file(directory);
		if (r < 0 && !quiet)
			log_warning(r, "Cannot repair %s: %m. It stays as it is.",
				    files[i].name.text);
		done = done && r != -ENOSPC && r != -EDQUOT;
	}
	return done;
}
