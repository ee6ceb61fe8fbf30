/* SPDX-License-Identifier: MIT */

#include "base/text.h"

#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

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
