/* SPDX-License-Identifier: MIT */
#pragma once

/* All in a header, so that whatever builds on libfxt can mend its text by the same rules. */

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

/* The most that utf8_repair() writes for that many bytes, NUL included. */
#define UTF8_REPAIRED_SIZE(size) (3 * (size) + 1)

/* Returns the length of the character at the start of text, or 0 if it is not valid. */
static inline size_t utf8_decode(const char *text, size_t size, uint32_t *ret)
{
	static const uint32_t smallest[] = {0, 0, 0x80, 0x800, 0x10000};
	const uint8_t *bytes = (const uint8_t *)text;
	size_t length = bytes[0] >= 0xf0 ? 4 : bytes[0] >= 0xe0 ? 3 : 2;
	uint32_t code = bytes[0] & (0x7f >> length);

	if (bytes[0] < 0x80) {
		*ret = bytes[0];
		return 1;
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

static inline bool utf8_is_valid(const char *text, size_t size)
{
	uint32_t code;

	for (size_t i = 0, length; i < size; i += length)
		if ((length = utf8_decode(text + i, size - i, &code)) == 0)
			return false;
	return true;
}

/* The size of text that had to be cut there, without the part of a character at its end. */
static inline size_t utf8_trim(const char *text, size_t size)
{
	uint32_t code;

	for (size_t back = 1; back <= 3 && back <= size; back++)
		if ((uint8_t)text[size - back] >= 0xc0)
			return utf8_decode(text + size - back, back, &code) ? size : size - back;
	return size;
}

/* Copies text, with U+FFFD for each NUL and each byte that is not UTF-8. Returns the length. */
static inline size_t utf8_repair(char *out, const char *text, size_t size)
{
	char *at = out;

	for (size_t i = 0; i < size;) {
		uint32_t code;
		size_t length = text[i] ? utf8_decode(text + i, size - i, &code) : 0;

		if (length == 0) {
			at = stpcpy(at, "\xef\xbf\xbd");
			i++;
		}
		while (length-- > 0)
			*at++ = text[i++];
	}
	*at = '\0';
	return at - out;
}
