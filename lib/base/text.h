/* SPDX-License-Identifier: MIT */
#pragma once

/* Making untrusted bytes safe for files and terminals. */

#include <stddef.h>
#include <stdio.h>

#include "fxt/utf8.h"

/* utf8_repair() into new memory, which the caller frees. NULL if there is none. */
char *utf8_dup(const char *text, size_t size);

/* Prints text with control characters and stray bytes escaped as in C. */
void print_escaped(FILE *out, const char *text);
/* Prints text in double quotes, escaping quotes and backslashes too. */
void print_quoted(FILE *out, const char *text);
/* What print_escaped() prints, in memory that the caller frees. NULL if there is none. */
char *escaped_dup(const char *text);
/* Prints JSON, with the control characters that it allows in strings escaped too. */
void print_json_escaped(FILE *out, const char *text, size_t size);
