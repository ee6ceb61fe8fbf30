/* SPDX-License-Identifier: MIT */
#pragma once

/* Small steps through a line of text, which ends in NUL. */

#include "import/kernel/record.h"

#define MAX_DIGITS 19
#define LITERAL(text) text, sizeof(text) - 1
/* The kernel keeps no more of a thread's name. */
#define MAX_COMM_LENGTH 15

static inline bool is_digit(char c)
{
	return c >= '0' && c <= '9';
}

static inline bool starts_with(const char *text, const char *start)
{
	return *text == *start && strncmp(text, start, strlen(start)) == 0;
}

static inline struct fxt_string text_between(const char *start, const char *end)
{
	return (struct fxt_string){start, end - start};
}

static inline const char *skip_spaces(const char *at)
{
	while (at && (*at == ' ' || *at == '\t'))
		at++;
	return at;
}

/* These take what they name and return what follows, or NULL. They pass NULL on. */

static ALWAYS_INLINE const char *take_text(const char *at, const char *text, size_t size)
{
	/* The keys are short and constant, so this unrolls into less than a call would take. */
#pragma GCC unroll 16
	for (size_t i = 0; at && i < size; i++)
		if (at[i] != text[i])
			return NULL;
	return at ? at + size : NULL;
}

/* Also whatever comes before the key. */
static inline const char *take_through(const char *at, const char *key)
{
	at = at ? strstr(at, key) : NULL;
	return at ? at + strlen(key) : NULL;
}

static inline const char *take_number(const char *at, uint64_t limit, uint64_t *ret)
{
	uint64_t number = 0;
	int digits = 0;

	for (; at && is_digit(*at) && digits < MAX_DIGITS; digits++)
		number = number * 10 + (*at++ - '0');
	*ret = number;
	return digits > 0 && !is_digit(*at) && number <= limit ? at : NULL;
}

static inline const char *take_tid(const char *at, uint32_t *ret)
{
	uint64_t number;

	at = take_number(at, MAX_TID, &number);
	*ret = number;
	return at;
}

/* Too high a CPU is given as MAX_CPUS. */
static inline const char *take_cpu(const char *at, uint16_t *ret)
{
	uint64_t number;

	at = take_number(at, UINT64_MAX, &number);
	*ret = MIN(number, MAX_CPUS);
	return at;
}
