/* SPDX-License-Identifier: MIT */

/* A reader's life, and how it comes by whole records. */

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "fxt/parser.h"

#define MIN_BUFFER_SIZE ((size_t)128 * 1024)
/* The largest blob that the header promises, and what may come before it in its record. */
#define MAX_STREAMED_RECORD (((size_t)64 << 20) + MAX_RECORD_WORDS * WORD_SIZE)

struct fxt_reader {
	const char *at, *end; /* the unread input */
	uint64_t record_offset, next_offset;
	fxt_read_fn read; /* NULL for memory */
	void *userdata;
	int fd; /* -1 unless it reads a file */
	char *buffer;
	size_t capacity;
	struct parser parser;
};

static inline size_t buffered(const struct fxt_reader *reader)
{
	return reader->end - reader->at;
}

static inline uint64_t record_size(uint64_t header)
{
	return WORD_SIZE * (RARELY(bits(header, 0, 3) == RECORD_LARGE) ? bits(header, 4, 35)
								       : bits(header, 4, 15));
}

/* Moves what is unread to the front. The buffer grows only as input arrives to fill it. */
static int make_room(struct fxt_reader *reader)
{
	size_t size = buffered(reader);

	if (size == reader->capacity) {
		size_t capacity = size ? 2 * size : MIN_BUFFER_SIZE;
		char *buffer = realloc(reader->buffer, capacity);

		if (!buffer)
			return -ENOMEM;
		reader->buffer = buffer;
		reader->capacity = capacity;
	} else if (reader->at != reader->buffer) {
		memmove(reader->buffer, reader->at, size);
	}
	reader->at = reader->buffer;
	reader->end = reader->buffer + size;
	return 0;
}

/* Returns 1 once that many bytes are buffered, or 0 if the input ends first. */
static int fill(struct fxt_reader *reader, size_t size)
{
	while (buffered(reader) < size) {
		ssize_t n;

		if (!reader->read)
			return 0;
		n = make_room(reader)
			    ?: reader->read(reader->userdata, reader->buffer + buffered(reader),
					    reader->capacity - buffered(reader));
		if (n <= 0)
			return (int)n;
		reader->end += n;
	}
	return 1;
}

static int skip(struct fxt_reader *reader, uint64_t size)
{
	reader->next_offset += size;
	while (size > buffered(reader)) {
		int r;

		size -= buffered(reader);
		reader->at = reader->end;
		r = fill(reader, 1);
		if (r <= 0)
			return r ?: -ENODATA;
	}
	reader->at += size;
	reader->parser.record.type = FXT_RECORD_UNKNOWN;
	reader->parser.record.n_arguments = 0;
	return 1;
}

static inline int take_buffered(struct fxt_reader *reader, size_t size)
{
	int r = parse_record(&reader->parser, reader->at, size);

	if (!RARELY(r < 0)) {
		reader->at += size;
		reader->next_offset += size;
	}
	return r;
}

static __attribute__((noinline)) int read_and_take(struct fxt_reader *reader)
{
	bool first = reader->next_offset == 0;
	int r = fill(reader, WORD_SIZE);
	uint64_t size;

	if (r < 0)
		return r;
	if (first && (r == 0 || load_word(reader->at) != MAGIC))
		return -EMEDIUMTYPE;
	if (r == 0)
		return buffered(reader) > 0 ? -ENODATA : 0;
	size = record_size(load_word(reader->at));
	if (size == 0)
		return -EBADMSG;
	if (reader->read && size > MAX_STREAMED_RECORD)
		return skip(reader, size);
	r = fill(reader, size);
	return r > 0 ? take_buffered(reader, size) : r ?: -ENODATA;
}

int fxt_reader_next(struct fxt_reader *reader, const struct fxt_record **ret)
{
	uint64_t size = buffered(reader) >= WORD_SIZE ? record_size(load_word(reader->at)) : 0;

	*ret = &reader->parser.record;
	reader->record_offset = reader->next_offset;
	if (RARELY(size == 0 || size > buffered(reader) || reader->next_offset == 0))
		return read_and_take(reader);
	return take_buffered(reader, size);
}

bool fxt_reader_ready(const struct fxt_reader *reader)
{
	return !reader->read || (buffered(reader) >= WORD_SIZE &&
				 buffered(reader) >= record_size(load_word(reader->at)));
}

uint64_t fxt_reader_offset(const struct fxt_reader *reader)
{
	return reader->record_offset;
}

uint32_t fxt_reader_provider(const struct fxt_reader *reader)
{
	return reader->parser.providers.current->id;
}

int fxt_reader_new(fxt_read_fn read, void *userdata, struct fxt_reader **ret)
{
	struct fxt_reader *reader = calloc(1, sizeof(*reader));

	if (!reader || providers_select(&reader->parser.providers, 0, true) < 0) {
		free(reader);
		return -ENOMEM;
	}
	reader->read = read;
	reader->userdata = userdata;
	reader->fd = -1;
	reader->parser.record.arguments = reader->parser.arguments;
	reader->parser.providers.copies_text = read != NULL;
	*ret = reader;
	return 0;
}

static ssize_t read_from_file(void *userdata, void *buffer, size_t size)
{
	const struct fxt_reader *reader = userdata;
	ssize_t n;

	do
		n = read(reader->fd, buffer, size);
	while (n < 0 && errno == EINTR);
	return n < 0 ? -errno : n;
}

int fxt_reader_new_file(const char *path, struct fxt_reader **ret)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY), r;

	if (fd < 0)
		return -errno;
	r = fxt_reader_new(read_from_file, NULL, ret);
	if (r < 0) {
		close(fd);
		return r;
	}
	(*ret)->userdata = *ret;
	(*ret)->fd = fd;
	return 0;
}

int fxt_reader_new_memory(const void *data, size_t size, struct fxt_reader **ret)
{
	int r = fxt_reader_new(NULL, NULL, ret);

	if (r >= 0 && size > 0) {
		(*ret)->at = data;
		(*ret)->end = (*ret)->at + size;
	}
	return r;
}

void fxt_reader_free(struct fxt_reader *reader)
{
	if (!reader)
		return;
	if (reader->fd >= 0)
		close(reader->fd);
	providers_done(&reader->parser.providers);
	free(reader->buffer);
	free(reader);
}
