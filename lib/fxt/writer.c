/* SPDX-License-Identifier: MIT */

/* A writer's life, and where its words go. */

#include "fxt/writer.h"

#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#define FIRST_PROVIDER 1

static int write_to_file(void *userdata, const void *data, size_t size)
{
	const struct fxt_writer *writer = userdata;

	for (size_t done = 0; done < size;) {
		ssize_t n = write(writer->fd, (const char *)data + done, size - done);

		if (n < 0 && errno != EINTR)
			return -errno;
		done += n > 0 ? n : 0;
	}
	return 0;
}

static int write_to_memory(void *userdata, const void *data, size_t size)
{
	struct fxt_writer *writer = userdata;

	if (size > writer->memory_capacity - writer->memory_size) {
		size_t capacity = 2 * writer->memory_capacity + size;
		char *memory = realloc(writer->memory, capacity);

		if (!memory)
			return -ENOMEM;
		writer->memory = memory;
		writer->memory_capacity = capacity;
	}
	memcpy(writer->memory + writer->memory_size, data, size);
	writer->memory_size += size;
	return 0;
}

int fxt_writer_new(const char *provider, fxt_write_fn write, void *userdata,
		   struct fxt_writer **ret)
{
	struct fxt_writer *writer;
	int r;

	if (!write)
		return -EINVAL;
	writer = calloc(1, sizeof(*writer));
	if (!writer)
		return -ENOMEM;
	writer->write = write;
	writer->userdata = userdata;
	writer->fd = -1;
	writer->ticks_per_second = NANOSECOND_TICKS;
	writer->words[writer->used++] = htole64(MAGIC);
	r = intern_table_init(&writer->strings, MAX_STRING_INDEX);
	r = r ?: intern_table_init(&writer->threads, MAX_THREAD_INDEX);
	r = r ?: fxt_write_provider_info(writer, FIRST_PROVIDER, provider);
	if (r < 0) {
		fxt_writer_free(writer);
		return r;
	}
	*ret = writer;
	return 0;
}

int fxt_writer_new_file(const char *provider, const char *path, struct fxt_writer **ret)
{
	struct fxt_writer *writer;
	int r = fxt_writer_new(provider, write_to_file, NULL, &writer);

	if (r < 0)
		return r;
	writer->userdata = writer;
	writer->fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC | O_NOCTTY, 0666);
	if (writer->fd < 0) {
		r = -errno;
		fxt_writer_free(writer);
		return r;
	}
	*ret = writer;
	return 0;
}

int fxt_writer_new_memory(const char *provider, struct fxt_writer **ret)
{
	int r = fxt_writer_new(provider, write_to_memory, NULL, ret);

	if (r >= 0)
		(*ret)->userdata = *ret;
	return r;
}

static int output(struct fxt_writer *writer, const void *data, size_t size)
{
	int r = writer->error == 0 && size > 0 ? writer->write(writer->userdata, data, size) : 0;

	writer->error = r < 0 ? r : writer->error;
	writer->flushed += writer->error == 0 ? size : 0;
	writer->used = writer->error == 0 ? 0 : FLUSH_WORDS;
	return writer->error;
}

int fxt_writer_flush(struct fxt_writer *writer)
{
	return output(writer, writer->words, writer->used * WORD_SIZE);
}

int writer_bypass(struct fxt_writer *writer, const void *data, size_t size)
{
	return fxt_writer_flush(writer) ?: output(writer, data, size);
}

int fxt_writer_close(struct fxt_writer *writer)
{
	int r = writer ? fxt_writer_flush(writer) : 0;

	if (writer && writer->fd >= 0) {
		if (close(writer->fd) < 0 && r == 0)
			r = -errno;
		writer->fd = -1;
	}
	fxt_writer_free(writer);
	return r;
}

void fxt_writer_free(struct fxt_writer *writer)
{
	if (!writer)
		return;
	if (writer->fd >= 0)
		close(writer->fd);
	intern_table_done(&writer->strings);
	intern_table_done(&writer->threads);
	free(writer->memory);
	free(writer);
}

uint64_t fxt_writer_size(const struct fxt_writer *writer)
{
	return writer->flushed + (writer->error ? 0 : writer->used * WORD_SIZE);
}

int fxt_writer_memory(struct fxt_writer *writer, struct fxt_bytes *ret)
{
	int r = writer->write == write_to_memory ? fxt_writer_flush(writer) : -EINVAL;

	if (r == 0)
		*ret = (struct fxt_bytes){writer->memory, writer->memory_size};
	return r;
}
