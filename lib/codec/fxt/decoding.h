/* SPDX-License-Identifier: MIT */
#pragma once

/* The inside of the decoder, for the files that make it up. */

#include <string.h>

#include "codec/fxt/vocabulary.h"
#include "codec/stack-bytes.h"
#include "model/state.h"

#define NAME_SIZE 128

struct decoder {
	struct event_batch batch;

	bool saw_header, inside_file, was_cut_short;
	uint64_t time, switch_time;
	struct stack_coder stacks;

	char *document;
	size_t document_size;
	char process_name[NAME_SIZE];
	struct cgroup_info *last_cgroup;
	uint8_t word_at[UINT16_MAX / 2 + 1]; /* by index in the string table */
	enum sleep_kind sleep_kind_at[UINT16_MAX / 2 + 1];
	uint16_t interrupt_at[UINT16_MAX / 2 + 1]; /* likewise, once it has been looked up */
};

/* Fails unless an event may come at this time. */
int decoder_check_order(struct decoder *decoder, uint64_t time);

/* Adds a copy to the batch, after that check. */
int decoder_emit(struct decoder *decoder, const struct event *event);

int decode_event(struct decoder *decoder, const struct fxt_record *record);
int decode_stack(struct decoder *decoder, const struct fxt_blob *blob);
int decode_object(struct decoder *decoder, const struct fxt_record *record);
int decode_blob(struct decoder *decoder, const struct fxt_blob *blob);

/* Returns the string's place among the names, or fallback. */
static inline size_t find_name(const struct fxt_string *string, const char *const *names,
			       size_t count, size_t fallback)
{
	for (size_t i = 0; i < count; i++)
		if (strlen(names[i]) == string->size &&
		    memcmp(names[i], string->text, string->size) == 0)
			return i;
	return fallback;
}

static inline enum word word_of(const struct decoder *decoder, const struct fxt_string *string)
{
	if (likely(string->index))
		return decoder->word_at[string->index];
	return find_name(string, vocabulary, N_WORDS, WORD_NONE);
}

static inline enum sleep_kind sleep_kind_of(const struct decoder *decoder,
					    const struct fxt_string *string)
{
	if (likely(string->index))
		return decoder->sleep_kind_at[string->index];
	return find_name(string, sleep_kind_names, N_SLEEP_KINDS, SLEEP_UNKNOWN);
}

static inline const struct fxt_argument *find_argument(const struct decoder *decoder,
						       const struct fxt_record *record,
						       enum word name, bool is_string)
{
	for (size_t i = 0; i < record->n_arguments; i++) {
		const struct fxt_argument *argument = &record->arguments[i];

		if (word_of(decoder, &argument->name) == name &&
		    (argument->type == FXT_ARGUMENT_STRING) == is_string)
			return argument;
	}
	return NULL;
}

static inline uint64_t number_argument(const struct decoder *decoder,
				       const struct fxt_record *record, enum word name,
				       uint64_t fallback)
{
	const struct fxt_argument *argument = find_argument(decoder, record, name, false);

	return argument ? argument->number : fallback;
}

static inline size_t named_argument(const struct decoder *decoder, const struct fxt_record *record,
				    enum word name, const char *const *names, size_t count,
				    size_t fallback)
{
	const struct fxt_argument *argument = find_argument(decoder, record, name, true);

	return argument ? find_name(&argument->string, names, count, fallback) : fallback;
}

static inline int16_t priority_for(uint64_t weight)
{
	return (int16_t)((int32_t)weight == IDLE_WEIGHT ? DEFAULT_PRIORITY : weight);
}

static inline uint32_t tid_of(uint64_t koid)
{
	return koid & MAX_TID;
}
