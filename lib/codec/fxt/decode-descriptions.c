/* SPDX-License-Identifier: MIT */

/* What a file says of its threads, and its JSON documents. */

#include "codec/fxt/decoding.h"
#include "model/header.h"

#define MAX_DOCUMENT_SIZE ((size_t)4 * 1024 * 1024) /* MAX_CPUS of topology take under 1 MiB */

/* Either may be NULL. */
static bool is_text(const struct fxt_argument *argument, const char *text)
{
	if (!argument || !text)
		return !argument && !text;
	return strlen(text) == argument->string.size &&
	       memcmp(text, argument->string.text, argument->string.size) == 0;
}

/* Leaves the thread's cgroup, if it has one, in last_cgroup. Returns whether it has. */
static int decode_cgroup(struct decoder *decoder, const struct fxt_record *record)
{
	const struct fxt_argument *path = find_argument(decoder, record, WORD_CGROUP, true);
	const struct fxt_argument *pod = find_argument(decoder, record, WORD_POD, true);
	const struct fxt_argument *container =
		pod ? find_argument(decoder, record, WORD_CONTAINER, true) : NULL;
	CLEANUP(free) char *pod_name = NULL, *container_name = NULL;
	const struct cgroup_info *last = decoder->last_cgroup;
	uint64_t id = number_argument(decoder, record, WORD_CGROUP_ID, 0);

	if (!path)
		return false;
	/* An id holds for one boot only. */
	if (last && last->id == id && is_text(path, last->path) && is_text(pod, last->pod) &&
	    is_text(container, last->container))
		return true;
	if (pod)
		pod_name = strndup(pod->string.text, pod->string.size);
	if (container)
		container_name = strndup(container->string.text, container->string.size);
	cgroup_info_unref(decoder->last_cgroup);
	decoder->last_cgroup = cgroup_info_new(id, path->string.text, path->string.size,
					       &(struct cgroup_names){pod_name, container_name});
	return decoder->last_cgroup ? true : -ENOMEM;
}

static void copy_name(char name[static NAME_SIZE], const struct fxt_string *string)
{
	*(char *)mempcpy(name, string->text, MIN(string->size, NAME_SIZE - 1)) = '\0';
}

int decode_object(struct decoder *decoder, const struct fxt_record *record)
{
	CLEANUP(thread_info_unref) struct thread_info *info = NULL;
	struct thread_identity id = {
		.tid = tid_of(record->object.id),
		.pid = tid_of(number_argument(decoder, record, WORD_PROCESS, 0)),
		.start_time = number_argument(decoder, record, WORD_START_TIME, 0),
		.process_start_time = number_argument(decoder, record, WORD_PROCESS_START_TIME, 0),
		.kernel = number_argument(decoder, record, WORD_KERNEL, false),
		.parent_pid = tid_of(number_argument(decoder, record, WORD_PARENT, 0)),
	};
	const struct sleep sleep = {
		named_argument(decoder, record, WORD_SLEEP, sleep_kind_names, N_SLEEP_KINDS,
			       SLEEP_UNKNOWN),
		number_argument(decoder, record, WORD_FUTEX, 0) & MAX_FUTEX_HASH,
	};
	char name[NAME_SIZE];
	int r;

	if (record->object.kind == FXT_OBJECT_PROCESS)
		copy_name(decoder->process_name, &record->object.name);
	/* A record without a time only names a thread for viewers. */
	if (record->object.kind != FXT_OBJECT_THREAD || id.tid == 0 || id.pid == 0 ||
	    !find_argument(decoder, record, WORD_TIME, false))
		return 0;

	r = decode_cgroup(decoder, record);
	if (r < 0)
		return r;
	id.cgroup = r ? decoder->last_cgroup : NULL;
	copy_name(name, &record->object.name);
	info = thread_info_new(&id, name, decoder->process_name);
	if (!info)
		return -ENOMEM;
	return decoder_emit(
		decoder,
		&(struct event){.time = number_argument(decoder, record, WORD_TIME, 0),
				.kind = EVENT_THREAD,
				.thread = info,
				.sleep = sleep,
				.exited = number_argument(decoder, record, WORD_EXITED, false)});
}

static int decode_document(struct decoder *decoder, const json_object *document)
{
	CLEANUP(topology_unref) struct topology *topology = NULL;
	struct event event = {.time = json_get_number(document, "time")};
	json_object *header = json_get(document, "header", json_type_object);
	json_object *missing = json_get(document, "missing_events", json_type_array);
	json_object *places = json_get(document, "topology", json_type_object);

	if (header) {
		if (json_get_number(header, "format_version") > FORMAT_VERSION)
			return ERROR_NEWER_FORMAT;
		event.kind = EVENT_FILE_BEGIN;
		event.header = header;
	} else if (places) {
		int r = topology_from_json(places, &topology);
		if (r < 0)
			return r;
		event.kind = EVENT_TOPOLOGY;
		event.topology = topology;
	} else if (json_get(document, "wall_time", json_type_int)) {
		event.kind = EVENT_CLOCK;
		event.wall_time = json_get_number(document, "wall_time");
	} else if (missing) {
		event.kind = EVENT_CATEGORIES;
		event.missing_categories = categories_from_event_names(missing);
	} else if (json_get(document, "complete", json_type_boolean)) {
		event.kind = EVENT_FILE_END;
		event.complete = json_get_bool(document, "complete");
		decoder->was_cut_short |= !event.complete;
	} else {
		return 0;
	}
	return decoder_emit(decoder, &event);
}

/* A document may span several blobs; the one that ends in NUL is its last. */
int decode_blob(struct decoder *decoder, const struct fxt_blob *blob)
{
	CLEANUP(json_object_put) json_object *document = NULL;
	size_t size = decoder->document_size + blob->size;
	char *text;
	int r;

	if (blob->kind != FXT_BLOB_DATA || blob->size == 0 ||
	    word_of(decoder, &blob->name) != WORD_TRACERD)
		return 0;
	if (size > MAX_DOCUMENT_SIZE)
		return ERROR_CORRUPT;
	text = realloc(decoder->document, size);
	if (!text)
		return -ENOMEM;
	memcpy(text + decoder->document_size, blob->data, blob->size);
	decoder->document = text;
	decoder->document_size = size;
	if (text[size - 1] != '\0')
		return 0;

	decoder->document_size = 0;
	r = json_parse_object(text, size - 1, &document);
	return r < 0 ? r : decode_document(decoder, document);
}
