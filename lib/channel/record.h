/* SPDX-License-Identifier: MIT */
#pragma once

/*
 * An event as a program writes it, in words of the machine's own order:
 *
 *   header     size in words 10, kind 4, arguments 4, category 8, name's size 10, tid 22 bits,
 *              from the bottom up
 *   time
 *   id         for an async or a flow
 *   name
 *   arguments  each a word of type 8, name's size 8 and text's size 16 bits; the name; the value
 *
 * Text is padded to a word with anything. Kinds and types are FXT's.
 */

#include "fxt/fxt.h"

#define MAX_RECORD_SIZE 4096
#define MAX_RECORD_ARGUMENTS 12
#define MAX_NAME_SIZE 1000
#define MAX_ARGUMENT_NAME_SIZE 63

enum {
	KIND_SHIFT = 10,
	ARGUMENTS_SHIFT = 14,
	CATEGORY_SHIFT = 18,
	NAME_SHIFT = 26,
	TID_SHIFT = 36,

	ARGUMENT_NAME_SHIFT = 8,
	ARGUMENT_TEXT_SHIFT = 16,
};

/* Beside those of enum fxt_event_kind. */
enum {
	KIND_EARLY_DROP = 13,  /* as KIND_DROP, but only of a category that had no answer yet */
	KIND_THREAD_NAME = 14, /* only in a program's own trace */
	KIND_DROP = 15,        /* the thread's events are missing from here to its next */
};

/* Its text points into the words, and may be any bytes. */
struct app_record {
	unsigned kind;
	uint8_t category;
	uint32_t tid;
	uint64_t time, id;
	struct fxt_string name;
	size_t n_arguments;
	struct fxt_argument arguments[MAX_RECORD_ARGUMENTS];
};

static inline bool kind_is_event(unsigned kind)
{
	return kind != KIND_EARLY_DROP && kind != KIND_THREAD_NAME && kind != KIND_DROP;
}

static inline bool kind_has_id(unsigned kind)
{
	return kind >= FXT_EVENT_ASYNC_BEGIN && kind <= FXT_EVENT_FLOW_END;
}

/* Trusts nothing. Returns how many of the words it has taken, or -EBADMSG. */
int app_record_parse(const uint64_t *words, size_t count, struct app_record *ret);

/* What app_record_mend() needs. */
#define MENDED_TEXT_SIZE (3 * MAX_RECORD_SIZE + 32)
/* Makes all of its text UTF-8, by pointing it into the buffer where it is not. */
void app_record_mend(struct app_record *record, char buffer[static MENDED_TEXT_SIZE]);
