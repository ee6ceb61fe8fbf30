/* SPDX-License-Identifier: MIT */

#include "client/output/csv.h"

#include <string.h>

#include "base/macros.h"
#include "base/text.h"

void print_csv_text(const char *separator, const char *text)
{
	CLEANUP(free) char *escaped = escaped_dup(text);
	const char *at = escaped ?: "";
	const char *quote = strpbrk(at, "\",;") ? "\"" : "";

	printf("%s%s%s", separator, quote, strspn(at + strspn(at, " "), "=+-@") ? "'" : "");
	for (; *at; at++) {
		if (*at == '"')
			putchar_unlocked('"');
		putchar_unlocked(*at);
	}
	fputs(quote, stdout);
}
