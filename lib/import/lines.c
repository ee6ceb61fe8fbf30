/* SPDX-License-Identifier: MIT */

#include "import/lines.h"

#include <errno.h>
#include <iconv.h>
#include <string.h>
#include <zlib.h>

#include "base/limits.h"

#define BUFFER_SIZE ((size_t)256 * 1024)
#define MAX_LINE_SIZE (BUFFER_SIZE / 4)
/* An empty line takes as long as this many bytes. */
#define LINE_COST 32
#define UTF8_MARK "\xef\xbb\xbf"

struct lines {
	read_fn read;
	void *userdata;
	bool ended, skipping; /* the second, the rest of a line that was too long */
	int error;
	uint64_t number, offset, since_event;
	char line_end;

	/* Input that is in UTF-16, or deflated, waits here. */
	iconv_t converter;
	bool converts, inflates;
	z_stream zlib;
	char *raw_at;
	size_t raw_size;
	char raw[BUFFER_SIZE];

	char *at, *end;
	char text[BUFFER_SIZE + 1];
};

static const char *utf16_kind(const char *start, size_t size)
{
	if (size < 4)
		return NULL;
	if (memcmp(start, "\xff\xfe", 2) == 0 || (start[0] && !start[1] && start[2] && !start[3]))
		return "UTF-16LE";
	if (memcmp(start, "\xfe\xff", 2) == 0 || (!start[0] && start[1] && !start[2] && start[3]))
		return "UTF-16BE";
	return NULL;
}

int lines_new(read_fn read, void *userdata, const char *start, size_t start_size,
	      struct lines **ret)
{
	struct lines *lines = calloc(1, sizeof(*lines));
	const char *encoding = utf16_kind(start, start_size);

	if (!lines)
		return -ENOMEM;
	lines->read = read;
	lines->userdata = userdata;
	lines->at = lines->end = lines->text;
	lines->raw_at = lines->raw;
	lines->line_end = start_size > 0 && memchr(start, '\r', start_size - 1) &&
					  !memchr(start, '\n', start_size)
				  ? '\r'
				  : '\n';
	if (encoding) {
		lines->converter = iconv_open("UTF-8", encoding);
		lines->converts = (intptr_t)lines->converter != -1;
	}
	*ret = lines;
	return 0;
}

void lines_free(struct lines *lines)
{
	if (!lines)
		return;
	if (lines->converts)
		iconv_close(lines->converter);
	if (lines->inflates)
		inflateEnd(&lines->zlib);
	free(lines);
}

static ssize_t convert(struct lines *lines, char *out, size_t room)
{
	size_t left = room;

	while (iconv(lines->converter, &lines->raw_at, &lines->raw_size, &out, &left) ==
		       (size_t)-1 &&
	       errno == EILSEQ) {
		lines->raw_at += 2; /* half of a pair */
		lines->raw_size -= 2;
	}
	return (ssize_t)(room - left);
}

static ssize_t unpack(struct lines *lines, char *out, size_t room)
{
	z_stream *zlib = &lines->zlib;
	int status;

	zlib->next_in = (Bytef *)lines->raw_at;
	zlib->avail_in = lines->raw_size;
	zlib->next_out = (Bytef *)out;
	zlib->avail_out = room;
	status = inflate(zlib, Z_NO_FLUSH);
	lines->raw_at = (char *)zlib->next_in;
	lines->raw_size = zlib->avail_in;
	/* atrace may leave stray bytes after the end. */
	lines->ended = status != Z_OK && status != Z_BUF_ERROR;
	if (lines->ended && status != Z_STREAM_END)
		lines->error = ERROR_CORRUPT;
	return (ssize_t)(room - zlib->avail_out);
}

static ssize_t read_text(struct lines *lines, char *out, size_t room)
{
	if (!lines->converts && !lines->inflates)
		return lines->read(lines->userdata, out, room);
	for (;;) {
		ssize_t n = lines->inflates ? unpack(lines, out, room) : convert(lines, out, room);

		if (n > 0 || lines->ended)
			return n;
		lines->raw_at = memmove(lines->raw, lines->raw_at, lines->raw_size);
		n = lines->read(lines->userdata, lines->raw + lines->raw_size,
				BUFFER_SIZE - lines->raw_size);
		if (n <= 0)
			return n == 0 && lines->inflates ? ERROR_CUT_OFF : n;
		lines->raw_size += n;
	}
}

static void fill(struct lines *lines)
{
	size_t kept = lines->end - lines->at;
	ssize_t n;

	lines->at = memmove(lines->text, lines->at, kept);
	n = read_text(lines, lines->text + kept, BUFFER_SIZE - kept);
	lines->end = lines->text + kept + MAX(n, 0);
	lines->ended |= n <= 0;
	lines->error = n < 0 ? (int)n : lines->error;
}

/* After atrace's "TRACE:", a zlib stream may follow in place of text. */
static void look_for_zlib(struct lines *lines)
{
	const uint8_t *next;

	while (lines->end - lines->at < 2 && !lines->ended)
		fill(lines);
	next = (const uint8_t *)lines->at;
	if (lines->converts || lines->inflates || lines->end - lines->at < 2 || next[0] != 0x78 ||
	    (next[0] << 8 | next[1]) % 31 != 0 || inflateInit(&lines->zlib) != Z_OK)
		return;
	lines->inflates = true;
	lines->ended = false;
	lines->raw_size = lines->end - lines->at;
	memcpy(lines->raw, lines->at, lines->raw_size);
	lines->end = lines->at;
}

/* Finds the next line's end, or else takes all there is of it. */
static int take_line(struct lines *lines, struct line *ret)
{
	char *newline;

	while (!(newline = memchr(lines->at, lines->line_end, lines->end - lines->at)) &&
	       !lines->ended && (size_t)(lines->end - lines->at) < MAX_LINE_SIZE)
		fill(lines);
	if (lines->at == lines->end)
		return lines->error;
	*ret = (struct line){lines->at, (newline ?: lines->end) - lines->at, .is_whole = newline};
	lines->at += ret->size + ret->is_whole;
	lines->offset += ret->size + ret->is_whole;
	lines->since_event += ret->size + LINE_COST;
	if (unlikely(lines->since_event > MAX_WITHOUT_EVENTS))
		return ERROR_LONG_WITHOUT_EVENTS;
	while (ret->size > 0 && ret->text[ret->size - 1] == '\r')
		ret->size--;
	ret->text[ret->size] = '\0';
	return 1;
}

int lines_next(struct lines *lines, struct line *ret)
{
	bool is_rest;
	int r;

	do {
		is_rest = lines->skipping;
		r = take_line(lines, ret);
		if (r <= 0)
			return r;
		lines->skipping = !ret->is_whole;
	} while (is_rest);

	ret->number = ++lines->number;
	while (unlikely(strncmp(ret->text, UTF8_MARK, strlen(UTF8_MARK)) == 0)) {
		ret->text += strlen(UTF8_MARK);
		ret->size -= strlen(UTF8_MARK);
	}
	if (unlikely(ret->size < 64) && ret->size >= 6 &&
	    strcmp(ret->text + ret->size - 6, "TRACE:") == 0) {
		look_for_zlib(lines);
		/* Skipping the rest may have moved the text, so return an empty line. */
		ret->text = lines->text + BUFFER_SIZE;
		ret->size = 0;
		*ret->text = '\0';
	}
	return 1;
}

void lines_note_event(struct lines *lines)
{
	lines->since_event = 0;
}

uint64_t lines_offset(const struct lines *lines)
{
	return lines->offset;
}
