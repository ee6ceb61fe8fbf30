/* SPDX-License-Identifier: MIT */

#include "channel/record.h"

#include <errno.h>

#include "fxt/layout.h"
#include "fxt/utf8.h"

struct cursor {
	const uint64_t *at, *end;
	bool malformed;
};

static uint32_t part(uint64_t word, unsigned shift, unsigned next_shift)
{
	return word >> shift & ((UINT64_C(1) << (next_shift - shift)) - 1);
}

static struct fxt_string take_text(struct cursor *cursor, uint32_t size)
{
	const uint64_t *text = cursor->at;

	if (words_for(size) > (size_t)(cursor->end - cursor->at)) {
		cursor->malformed = true;
		return (struct fxt_string){""};
	}
	cursor->at += words_for(size);
	return (struct fxt_string){(const char *)text, size};
}

static uint64_t take_word(struct cursor *cursor)
{
	return take_text(cursor, WORD_SIZE).size ? cursor->at[-1] : 0;
}

/* Returns whether an event of that kind can have it. */
static bool take_argument(struct cursor *cursor, unsigned kind, struct fxt_argument *argument)
{
	uint64_t header = take_word(cursor);

	argument->type = part(header, 0, ARGUMENT_NAME_SHIFT);
	argument->name = take_text(cursor, part(header, ARGUMENT_NAME_SHIFT, ARGUMENT_TEXT_SHIFT));
	switch (argument->type) {
	case FXT_ARGUMENT_STRING:
		argument->string = take_text(cursor, part(header, ARGUMENT_TEXT_SHIFT, 32));
		return kind != FXT_EVENT_COUNTER;
	case FXT_ARGUMENT_BOOL:
		argument->number = take_word(cursor) != 0;
		if (kind == FXT_EVENT_COUNTER)
			argument->type = FXT_ARGUMENT_INT64;
		return true;
	case FXT_ARGUMENT_INT64:
	case FXT_ARGUMENT_UINT64:
	case FXT_ARGUMENT_DOUBLE:
	case FXT_ARGUMENT_POINTER:
		argument->number = take_word(cursor);
		return kind != FXT_EVENT_COUNTER || argument->type != FXT_ARGUMENT_POINTER;
	default:
		cursor->malformed = true;
		return false;
	}
}

static bool is_known(unsigned kind)
{
	return kind <= FXT_EVENT_END || kind_has_id(kind) || !kind_is_event(kind);
}

int app_record_parse(const uint64_t *words, size_t count, struct app_record *ret)
{
	uint64_t header = count > 0 ? words[0] : 0;
	uint32_t length = part(header, 0, KIND_SHIFT);
	uint32_t n_arguments = part(header, ARGUMENTS_SHIFT, CATEGORY_SHIFT);
	struct cursor cursor;

	ret->kind = part(header, KIND_SHIFT, ARGUMENTS_SHIFT);
	if (length == 0 || length > count || length * WORD_SIZE > MAX_RECORD_SIZE ||
	    n_arguments > MAX_RECORD_ARGUMENTS || !is_known(ret->kind))
		return -EBADMSG;
	cursor = (struct cursor){words + 1, words + length};
	ret->category = part(header, CATEGORY_SHIFT, NAME_SHIFT);
	ret->tid = header >> TID_SHIFT;
	ret->time = take_word(&cursor);
	ret->id = kind_has_id(ret->kind) ? take_word(&cursor) : 0;
	ret->name = take_text(&cursor, part(header, NAME_SHIFT, TID_SHIFT));
	for (ret->n_arguments = 0; n_arguments > 0; n_arguments--)
		ret->n_arguments +=
			take_argument(&cursor, ret->kind, &ret->arguments[ret->n_arguments]);
	return cursor.malformed || ret->tid == 0 || cursor.at != cursor.end ? -EBADMSG
									    : (int)length;
}

static char *mend(struct fxt_string *string, char *buffer)
{
	if (utf8_is_valid(string->text, string->size))
		return buffer;
	*string = (struct fxt_string){buffer, utf8_repair(buffer, string->text, string->size)};
	return buffer + string->size;
}

void app_record_mend(struct app_record *record, char buffer[static MENDED_TEXT_SIZE])
{
	char *at = mend(&record->name, buffer);

	for (size_t i = 0; i < record->n_arguments; i++) {
		at = mend(&record->arguments[i].name, at);
		if (record->arguments[i].type == FXT_ARGUMENT_STRING)
			at = mend(&record->arguments[i].string, at);
	}
}
