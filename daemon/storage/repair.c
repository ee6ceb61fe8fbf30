/* SPDX-License-Identifier: MIT */

#include "daemon/storage/repair.h"

#include <errno.h>

#include "base/log.h"
#include "base/units.h"
#include "codec/codec.h"

/* Writing the sound events again is what ends their slices, and the file. */
static int rewrite(struct trace_directory *directory, struct stored_file *file)
{
	CLEANUP(close) int fd = directory_open_file(trace_directory_directory_fd(directory), file);
	CLEANUP(compressor_free) struct compressor *compressor = NULL;
	CLEANUP(file_writer_free) struct file_writer *writer = NULL;
	const struct stored_format_info *format = &stored_formats[file->format];
	struct trace_outcome outcome = {};
	int r;

	/* Making room for an earlier one may have taken it. */
	if (fd < 0)
		return fd == -ENOENT ? 0 : fd;
	r = compressor_new(format->compression, trace_directory_write, directory, &compressor);
	r = r
		    ?: file_writer_new(format->codec->format,
				       &(struct file_target){compressor_write, compressor},
				       &writer);
	r = r ?: trace_directory_begin_replacement(directory, file);

	r = r ?: trace_read(read_from_fd, &fd, file_writer_write, writer, &outcome);
	if (r < 0)
		return r;

	/* It was cut off within its header. */
	if (!outcome.any &&
	    (outcome.error == ERROR_CUT_OFF || outcome.error == ERROR_NO_HEADER || file->size == 0))
		return unlinkat(trace_directory_directory_fd(directory), file->name.text, 0) < 0
			       ? -errno
			       : 0;
	if (!outcome.any || (outcome.error < 0 && !trace_is_damaged(&outcome)))
		return outcome.error;

	r = file_writer_finish(writer) ?: compressor_finish(compressor);
	r = r ?: trace_directory_finish_file(directory, file_writer_duration(writer));
	if (r >= 0)
		log_info("Repaired %s, which had been left unfinished after %s.",
			 trace_directory_newest(directory)->name.text,
			 format_duration(file_writer_duration(writer)).text);
	return r;
}

bool repair_unfinished_files(struct trace_directory *directory, bool quiet)
{
	bool done = true;
	CLEANUP(free) struct stored_file *files = NULL;
	size_t count = 0;

	directory_list(trace_directory_directory_fd(directory), OWN_FILES, &files, &count);
	for (size_t i = 0; i < count; i++) {
		int r = files[i].finished || files[i].format == STORED_SUMMARY
				? 0
				: rewrite(directory, &files[i]);

		trace_directory_abandon_file(directory);
		if (r < 0 && !quiet)
			log_warning(r, "Cannot repair %s: %m. It stays as it is.",
				    files[i].name.text);
		done = done && r != -ENOSPC && r != -EDQUOT && r != ERROR_OVER_MAX_DISK;
	}
	return done;
}
