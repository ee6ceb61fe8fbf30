/* SPDX-License-Identifier: MIT */

#include "base/text.h"

#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

/* Returns the length of the character at the start of text, or 0 if it is not valid. */
static size_t utf8_decode(const char *text, size_t size, uint32_t *ret)
{
	static const uint32_t smallest[] = {0, 0, 0x80, 0x800, 0x10000};
	const uint8_t *bytes = (const uint8_t *)text;
	size_t length = bytes[0] >= 0xf0 ? 4 : bytes[0] >= 0xe0 ? 3 : 2;
	uint32_t code = bytes[0] & (0x7f >> length);

	if (bytes[0] < 0x80) {
		*ret = bytes[0];
		return bytes[0] != 0;
	}
	if (bytes[0] < 0xc0 || bytes[0] >= 0xf8 || length > size)
		return 0;
	for (size_t i = 1; i < length; i++) {
		if ((bytes[i] & 0xc0) != 0x80)
			return 0;
		code = code << 6 | (bytes[i] & 0x3f);
	}
	if (code < smallest[length] || code > 0x10ffff || (code >= 0xd800 && code <= 0xdfff))
		return 0;
	*ret = code;
	return length;
}

size_t utf8_repair(char *out, const char *text, size_t size)
{
	char *at = out;

	for (size_t i = 0; i < size;) {
		uint32_t code;
		size_t length = utf8_decode(text + i, size - i, &code);

		at = length ? mempcpy(at, text + i, length) : stpcpy(at, "\xef\xbf\xbd");
		i += length ?: 1;
	}
	*at = '\0';
	return at - out;
}

char *utf8_dup(const char *text, size_t size)
{
	char *copy = malloc(UTF8_REPAIRED_SIZE(size));

	if (copy)
		utf8_repair(copy, text, size);
	return copy;
}

static bool is_control(uint32_t code)
{
	bool reorders_text =
		(code >= 0x202a && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069);

	return code < 0x20 || (code >= 0x7f && code < 0xa0) || reorders_text;
}

/* Of the printable ASCII that the text starts with. */
static size_t plain_length(const char *text, size_t size)
{
	size_t length = 0;

	while (length < size && text[length] >= ' ' && text[length] <= '~')
		length++;
	return length;
}

static void print_text(FILE *out, const char *text, bool quoted)
{
	for (size_t size = strlen(text); size > 0;) {
		uint32_t code = 0;
		size_t length = utf8_decode(text, size, &code) ?: 1;

		if (code == '\n')
			fputs("\\n", out);
		else if (code == '\t')
			fputs("\\t", out);
		else if (quoted && (code == '"' || code == '\\'))
			fprintf(out, "\\%c", (int)code);
		else if (is_control(code))
			for (size_t i = 0; i < length; i++)
				fprintf(out, "\\x%02x", (uint8_t)text[i]);
		else
			fwrite(text, 1, length, out);
		text += length;
		size -= length;
	}
}

void print_escaped(FILE *out, const char *text)
{
	print_text(out, text, false);
}

void print_quoted(FILE *out, const char *text)
{
	fputc('"', out);
	print_text(out, text, true);
	fputc('"', out);
}

char *escaped_dup(const char *text)
{
	char *copy = NULL;
	size_t size;
	FILE *out;

	if (plain_length(text, SIZE_MAX) == strlen(text))
		return strdup(text);
	out = open_memstream(&copy, &size);
	if (!out)
		return NULL;
	print_escaped(out, text);
	fclose(out);
	return copy;
}

void print_json_escaped(FILE *out, const char *text, size_t size)
{
	while (size > 0) {
		uint32_t code = 0;
		size_t length = plain_length(text, size) ?: utf8_decode(text, size, &code) ?: 1;

		/* Below that, they are the layout: in strings, JSON has them escaped already. */
		if (code >= ' ' && is_control(code))
			fprintf(out, "\\u%04x", code);
		else
			fwrite(text, 1, length, out);
		text += length;
		size -= length;
	}
}
