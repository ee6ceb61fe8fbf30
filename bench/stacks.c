/* SPDX-License-Identifier: MIT */

/*
 *   stacks sizes FILE...   what stacks, steal time and frequencies add to each file, as the daemon
 * writes it stacks count           has the kernel count each BPF program's time, until this process
 * is ended
 */

#include <bpf/bpf.h>
#include <err.h>
#include <fcntl.h>
#include <inttypes.h>

#include "codec/codec.h"

struct rewriting {
	bool leaves_out;
	uint64_t size, last_flush;
	struct compressor *compressor;
	struct file_writer *writer;
};

static void exit_on_error(int result)
{
	if (result < 0)
		errx(EXIT_FAILURE, "%s", error_text(result));
}

static int count_bytes(void *userdata, const void *data, size_t size)
{
	((struct rewriting *)userdata)->size += size;
	return 0;
}

static int rewrite(void *userdata, const struct event *events, size_t count)
{
	struct rewriting *rewriting = userdata;

	for (const struct event *event = events; count-- > 0; event++) {
		if (rewriting->leaves_out &&
		    (event->kind == EVENT_STACK || event->kind == EVENT_STEAL ||
		     event->kind == EVENT_FREQUENCY))
			continue;
		if (event->time - rewriting->last_flush >= NS_PER_SEC) {
			rewriting->last_flush = event->time;
			exit_on_error(file_writer_flush(rewriting->writer)
					      ?: compressor_flush(rewriting->compressor));
		}
		exit_on_error(file_writer_write(rewriting->writer, event, 1));
	}
	return 0;
}

static uint64_t size_of(const char *path, bool leaves_out)
{
	struct rewriting rewriting = {leaves_out};
	CLEANUP(close) int fd = open(path, O_RDONLY | O_CLOEXEC);
	struct trace_outcome outcome = {};

	exit_on_error(fd < 0 ? -errno
			     : compressor_new(COMPRESSION_ZSTD, count_bytes, &rewriting,
					      &rewriting.compressor));
	exit_on_error(file_writer_new(fxt_codec.format,
				      &(struct file_target){compressor_write, rewriting.compressor},
				      &rewriting.writer));
	exit_on_error(trace_read(read_from_fd, &fd, rewrite, &rewriting, &outcome)
			      ?: outcome.error);
	exit_on_error(compressor_finish(rewriting.compressor));
	file_writer_free(rewriting.writer);
	compressor_free(rewriting.compressor);
	return rewriting.size;
}

int main(int argc, char *argv[])
{
	uint64_t with = 0, without = 0;

	if (argc == 2 && strcmp(argv[1], "count") == 0) {
		exit_on_error(bpf_enable_stats(BPF_STATS_RUN_TIME));
		pause();
	}
	if (argc < 3 || strcmp(argv[1], "sizes") != 0)
		errx(EXIT_USAGE, "give 'sizes FILE...' or 'count'");
	for (int i = 2; i < argc; i++) {
		with += size_of(argv[i], false);
		without += size_of(argv[i], true);
	}
	printf("%" PRIu64 " %" PRIu64 "\n", with, without);
	return EXIT_SUCCESS;
}
