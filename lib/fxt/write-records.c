/* SPDX-License-Identifier: MIT */

/* The records that a trace is for. */

#include "fxt/writer.h"

#define BLOB_PART_SIZE ((size_t)16 * 1024)
#define MAX_LARGE_WORDS UINT32_MAX

static __attribute__((noinline)) int write_any_event(struct fxt_writer *writer,
						     const struct fxt_event *event,
						     const struct fxt_argument *arguments,
						     size_t n_arguments)
{
	uint64_t header = RECORD_EVENT | field(event->kind, 16) | field(n_arguments, 20);
	struct draft draft = begin(writer);

	if (RARELY(event->kind > FXT_EVENT_FLOW_END))
		return -EINVAL;
	put_word(&draft, event->time);
	header |= field(put_thread(&draft, event->process, event->thread), 24);
	header |= field(put_name(&draft, &event->category), 32);
	header |= field(put_name(&draft, &event->name), 48);
	put_arguments(&draft, arguments, n_arguments);
	if (has_trailer(event->kind))
		put_word(&draft, event->trailer);
	return commit(&draft, header);
}

/* Returns its index, or 0 unless the provider has it already. */
static ALWAYS_INLINE uint64_t known_name(const struct fxt_writer *writer,
					 const struct fxt_string *string)
{
	uint16_t index = string->pin;

	if (index == 0 && string->size > 0 && string->size <= MAX_INTERNED_SIZE)
		index = intern_find(&writer->strings,
				    intern_text_key(&writer->strings, string->text, string->size),
				    string->text);
	return index && writer->strings.entries[index].defined ? index : 0;
}

/* Most events define nothing, and so have nothing that can fail. */
int fxt_write_event(struct fxt_writer *writer, const struct fxt_event *event,
		    const struct fxt_argument *arguments, size_t n_arguments)
{
	uint64_t thread, category, name, length = 2 + has_trailer(event->kind), *words;

	if (n_arguments > 0 ||
	    RARELY(writer->used >= FLUSH_WORDS || event->kind > FXT_EVENT_FLOW_END))
		return write_any_event(writer, event, arguments, n_arguments);
	thread = intern_find(&writer->threads,
			     intern_key(&writer->threads, event->process, event->thread, KEY_BYTES),
			     NULL);
	category = known_name(writer, &event->category);
	name = known_name(writer, &event->name);
	if (RARELY(!thread || !writer->threads.entries[thread].defined || !category || !name))
		return write_any_event(writer, event, NULL, 0);

	words = writer->words + writer->used;
	writer->used += length;
	words[0] = htole64(RECORD_EVENT | field(length, 4) | field(event->kind, 16) |
			   field(thread, 24) | field(category, 32) | field(name, 48));
	words[1] = htole64(event->time);
	words[2] = htole64(event->trailer);
	return 0;
}

int fxt_write_blob(struct fxt_writer *writer, const struct fxt_blob *blob)
{
	const char *data = blob->data;
	size_t left = blob->size;

	if (blob->kind > UINT8_MAX)
		return -EINVAL;
	/* The first part is the largest, so a blob that cannot be encoded leaves nothing behind. */
	for (;; data += BLOB_PART_SIZE, left -= BLOB_PART_SIZE) {
		size_t size = left < BLOB_PART_SIZE ? left : BLOB_PART_SIZE;
		uint64_t header = RECORD_BLOB | field(size, 32) | field(blob->kind, 48);
		struct draft draft = begin(writer);
		int r;

		header |= field(put_name(&draft, &blob->name), 16);
		put_bytes(&draft, data, size);
		r = commit(&draft, header);
		if (r < 0 || size == left)
			return r;
	}
}

int fxt_write_large_blob(struct fxt_writer *writer, const struct fxt_large_blob *blob,
			 const struct fxt_argument *arguments, size_t n_arguments)
{
	static const char padding[WORD_SIZE];
	struct draft draft = begin(writer);
	uint64_t format = field(n_arguments, 32);

	if (n_arguments > 0 && !blob->has_metadata)
		return -EINVAL;
	draft.length++;
	format |= put_name(&draft, &blob->category);
	format |= field(put_name(&draft, &blob->name), 16);
	if (blob->has_metadata) {
		put_word(&draft, blob->time);
		format |= field(put_thread(&draft, blob->process, blob->thread), 36);
		put_arguments(&draft, arguments, n_arguments);
	}
	put_word(&draft, blob->size);
	if (blob->size > (MAX_LARGE_WORDS - draft.length) * WORD_SIZE)
		refuse(&draft, -EMSGSIZE);
	if (draft.error < 0)
		return draft.error;

	draft.start[0] =
		htole64(RECORD_LARGE | field(draft.length + words_for(blob->size), 4) |
			field(blob->has_metadata ? BLOB_WITH_METADATA : BLOB_WITHOUT_METADATA, 40));
	draft.start[1] = htole64(format);
	writer->used += draft.length;
	return writer_bypass(writer, blob->data, blob->size)
		       ?: writer_bypass(writer, padding, -blob->size % WORD_SIZE);
}

int fxt_write_userspace_object(struct fxt_writer *writer, const struct fxt_userspace_object *object,
			       const struct fxt_argument *arguments, size_t n_arguments)
{
	uint64_t header = RECORD_USERSPACE_OBJECT | field(n_arguments, 40);
	struct draft draft = begin(writer);

	put_word(&draft, object->pointer);
	put_word(&draft, object->process);
	header |= field(put_string(&draft, &object->name, true), 24);
	put_arguments(&draft, arguments, n_arguments);
	return commit(&draft, header);
}

int fxt_write_object(struct fxt_writer *writer, const struct fxt_object *object,
		     const struct fxt_argument *arguments, size_t n_arguments)
{
	uint64_t header = RECORD_KERNEL_OBJECT | field(object->kind, 16) | field(n_arguments, 40);
	struct draft draft = begin(writer);

	if (object->kind > UINT8_MAX)
		return -EINVAL;
	put_word(&draft, object->id);
	header |= field(put_string(&draft, &object->name, true), 24);
	put_arguments(&draft, arguments, n_arguments);
	return commit(&draft, header);
}

int fxt_write_process_name(struct fxt_writer *writer, uint64_t process, const char *name)
{
	const struct fxt_object object = {FXT_OBJECT_PROCESS, process, fxt_text(name)};

	return fxt_write_object(writer, &object, NULL, 0);
}

int fxt_write_thread_name(struct fxt_writer *writer, uint64_t process, uint64_t thread,
			  const char *name)
{
	const struct fxt_argument owner = {FXT_ARGUMENT_KOID, fxt_text("process"),
					   .number = process};
	const struct fxt_object object = {FXT_OBJECT_THREAD, thread, fxt_text(name)};

	return fxt_write_object(writer, &object, &owner, 1);
}

static inline uint64_t scheduling_header(enum scheduling_type type, uint16_t cpu,
					 size_t n_arguments)
{
	return RECORD_SCHEDULING | field(n_arguments, 16) | field(cpu, 20) | field(type, 60);
}

int fxt_write_switch(struct fxt_writer *writer, const struct fxt_switch *change,
		     const struct fxt_argument *arguments, size_t n_arguments)
{
	struct draft draft = begin(writer);

	if (RARELY(change->outgoing_state > FXT_THREAD_DEAD))
		return -EINVAL;
	put_word(&draft, change->time);
	put_word(&draft, change->outgoing);
	put_word(&draft, change->incoming);
	put_arguments(&draft, arguments, n_arguments);
	return commit(&draft, scheduling_header(SCHEDULING_SWITCH, change->cpu, n_arguments) |
				      field(change->outgoing_state, 36));
}

int fxt_write_wakeup(struct fxt_writer *writer, const struct fxt_wakeup *wakeup,
		     const struct fxt_argument *arguments, size_t n_arguments)
{
	struct draft draft = begin(writer);

	put_word(&draft, wakeup->time);
	put_word(&draft, wakeup->thread);
	put_arguments(&draft, arguments, n_arguments);
	return commit(&draft, scheduling_header(SCHEDULING_WAKEUP, wakeup->cpu, n_arguments));
}

int fxt_write_log(struct fxt_writer *writer, const struct fxt_log *log)
{
	uint64_t header = RECORD_LOG | field(log->message.size, 16);
	struct draft draft = begin(writer);

	put_word(&draft, log->time);
	header |= field(put_thread(&draft, log->process, log->thread), 32);
	put_inline(&draft, &log->message);
	return commit(&draft, header);
}

int fxt_write_record(struct fxt_writer *writer, const struct fxt_record *record)
{
	const struct fxt_argument *arguments = record->arguments;
	size_t count = record->n_arguments;

	switch (record->type) {
	case FXT_RECORD_UNKNOWN:
	case FXT_RECORD_MAGIC:
	case FXT_RECORD_TICK_RATE:
	case FXT_RECORD_STRING:
	case FXT_RECORD_THREAD:
		return 0;
	case FXT_RECORD_PROVIDER_INFO:
		return writer_introduce(writer, record->provider.id, &record->provider.name);
	case FXT_RECORD_PROVIDER_SECTION:
		return fxt_write_provider_section(writer, record->provider.id);
	case FXT_RECORD_PROVIDER_EVENT:
		return fxt_write_provider_event(writer, record->provider.id,
						record->provider.event);
	case FXT_RECORD_EVENT:
		return fxt_write_event(writer, &record->event, arguments, count);
	case FXT_RECORD_BLOB:
		return fxt_write_blob(writer, &record->blob);
	case FXT_RECORD_LARGE_BLOB:
		return fxt_write_large_blob(writer, &record->large_blob, arguments, count);
	case FXT_RECORD_USERSPACE_OBJECT:
		return fxt_write_userspace_object(writer, &record->userspace_object, arguments,
						  count);
	case FXT_RECORD_OBJECT:
		return fxt_write_object(writer, &record->object, arguments, count);
	case FXT_RECORD_SWITCH:
		return fxt_write_switch(writer, &record->change, arguments, count);
	case FXT_RECORD_WAKEUP:
		return fxt_write_wakeup(writer, &record->wakeup, arguments, count);
	case FXT_RECORD_LOG:
		return fxt_write_log(writer, &record->log);
	}
	return -EINVAL;
}
