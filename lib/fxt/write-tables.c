/* SPDX-License-Identifier: MIT */

/* The records that others depend on: providers, their tick rates, strings and threads. */

#include "fxt/writer.h"

#define MAX_PROVIDER_NAME 255
#define MAX_PINNED 16384

/* Returns the words that it has made room for. */
static uint64_t *insert_before_draft(struct fxt_writer *writer, size_t draft_length, size_t words)
{
	uint64_t *start = writer->words + writer->used;

	memmove(start + words, start, draft_length * WORD_SIZE);
	writer->used += words;
	return start;
}

uint16_t writer_define_string(struct fxt_writer *writer, size_t draft_length, uint16_t index,
			      const char *text, uint32_t size)
{
	size_t length = 1 + words_for(size);
	uint64_t *words;

	if (index == 0 && utf8_is_valid(text, size))
		index = intern_add(&writer->strings, intern_text_key(&writer->strings, text, size),
				   text, writer->n_records);
	if (index == 0)
		return 0;
	writer->strings.entries[index].defined = true;
	words = insert_before_draft(writer, draft_length, length);
	words[0] = htole64(RECORD_STRING | field(length, 4) | field(index, 16) | field(size, 32));
	words[length - 1] = 0;
	memcpy(words + 1, text, size);
	return index;
}

uint8_t writer_define_thread(struct fxt_writer *writer, size_t draft_length, uint8_t index,
			     uint64_t process, uint64_t thread)
{
	uint64_t *words;

	if (index == 0)
		index = intern_add(&writer->threads,
				   intern_key(&writer->threads, process, thread, KEY_BYTES), NULL,
				   writer->n_records);
	if (index == 0)
		return 0;
	writer->threads.entries[index].defined = true;
	words = insert_before_draft(writer, draft_length, 3);
	words[0] = htole64(RECORD_THREAD | field(3, 4) | field(index, 16));
	words[1] = htole64(process);
	words[2] = htole64(thread);
	return index;
}

int fxt_writer_pin(struct fxt_writer *writer, const char *text, struct fxt_string *ret)
{
	struct fxt_string string = fxt_text(text);
	struct draft draft = begin(writer);
	uint16_t index;

	if (string.size > MAX_INTERNED_SIZE)
		return -EMSGSIZE;
	index = put_name(&draft, &string);
	if (draft.error < 0)
		return draft.error;
	if (index & INLINE_STRING)
		return -ENOMEM;
	if (index != 0 && !writer->strings.entries[index].pinned) {
		if (writer->n_pinned == MAX_PINNED)
			return -ENOBUFS;
		writer->strings.entries[index].pinned = true;
		writer->n_pinned++;
	}
	string.pin = index;
	*ret = string;
	return 0;
}

int fxt_write_tick_rate(struct fxt_writer *writer, uint64_t ticks_per_second)
{
	struct draft draft = begin(writer);

	if (ticks_per_second == 0)
		return -EINVAL;
	writer->ticks_per_second = ticks_per_second;
	put_word(&draft, ticks_per_second);
	return commit(&draft, RECORD_INITIALIZATION);
}

static uint64_t provider_header(enum metadata_type type, uint32_t id)
{
	return RECORD_METADATA | field(type, 16) | field(id, 20);
}

int fxt_write_provider_section(struct fxt_writer *writer, uint32_t id)
{
	struct draft draft = begin(writer);
	int r = commit(&draft, provider_header(METADATA_PROVIDER_SECTION, id))
			?: fxt_write_tick_rate(writer, writer->ticks_per_second);

	/* Rather than keep a table for each provider, tell this one again what it needs. */
	for (uint32_t index = 1; index <= writer->threads.count; index++)
		writer->threads.entries[index].defined = false;
	for (uint32_t index = 1; index <= writer->strings.count && r >= 0; index++) {
		struct intern_entry *entry = &writer->strings.entries[index];

		entry->defined = false;
		if (entry->pinned && (r = begin(writer).error) >= 0)
			writer_define_string(writer, 0, index, entry->text, entry->key.size);
	}
	return r;
}

int writer_introduce(struct fxt_writer *writer, uint32_t id, const struct fxt_string *name)
{
	struct draft draft = begin(writer);

	if (name->size > MAX_PROVIDER_NAME)
		return -EMSGSIZE;
	put_inline(&draft, name);
	return commit(&draft, provider_header(METADATA_PROVIDER_INFO, id) | field(name->size, 52))
		       ?: fxt_write_provider_section(writer, id);
}

int fxt_write_provider_info(struct fxt_writer *writer, uint32_t id, const char *name)
{
	struct fxt_string string = fxt_text(name);

	return writer_introduce(writer, id, &string);
}

int fxt_write_provider_event(struct fxt_writer *writer, uint32_t id, enum fxt_provider_event event)
{
	struct draft draft = begin(writer);

	if (event > 0xf)
		return -EINVAL;
	return commit(&draft, provider_header(METADATA_PROVIDER_EVENT, id) | field(event, 52));
}
