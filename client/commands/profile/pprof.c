/* SPDX-License-Identifier: MIT */

/* The messages of pprof's profile.proto. */

#include "analysis/stalls/path.h"
#include "client/commands/profile/files.h"
#include "protobuf/writer.h"

// clang-format off
enum { PROFILE_SAMPLE_TYPE = 1, PROFILE_SAMPLE = 2, PROFILE_MAPPING = 3, PROFILE_LOCATION = 4,
       PROFILE_FUNCTION = 5, PROFILE_STRING = 6, PROFILE_TIME = 9, PROFILE_DURATION = 10,
       PROFILE_COMMENT = 13 };
enum { SAMPLE_LOCATION = 1, SAMPLE_VALUE = 2, SAMPLE_LABEL = 3 };
enum { FIELD_ID = 1, MAPPING_FILE = 5, MAPPING_HAS_FUNCTIONS = 7, LOCATION_MAPPING = 2,
       LOCATION_LINE = 4, LINE_FUNCTION = 1 };
// clang-format on

struct pprof {
	struct protobuf out;
	json_object *strings, *modules; /* from each text to its number */
};

/* Returns whether it is new. Numbers count from first. */
static bool number_text(struct pprof *pprof, json_object *table, const char *text, uint64_t first,
			uint64_t *ret)
{
	if (json_get(table, text, json_type_int)) {
		*ret = json_get_number(table, text);
		return false;
	}
	*ret = first + json_object_object_length(table);
	json_set_number(table, text, *ret);
	pprof->out.failed |= !json_get(table, text, json_type_int);
	return true;
}

/* Only between the profile's own fields, since it may add one. */
static uint64_t string_number(struct pprof *pprof, const char *text)
{
	uint64_t number;

	if (number_text(pprof, pprof->strings, text, 0, &number))
		protobuf_text(&pprof->out, PROFILE_STRING, text);
	return number;
}

/* A value's type and a label are both two numbers. So is a function. */
static void put_pair(struct protobuf *out, unsigned field, uint64_t first, uint64_t second)
{
	size_t message = protobuf_begin(out, field);

	protobuf_number(out, 1, first);
	protobuf_number(out, 2, second);
	protobuf_end(out, message);
}

static uint64_t mapping_number(struct pprof *pprof, const char *module)
{
	uint64_t file = string_number(pprof, module), number;
	size_t message;

	if (!number_text(pprof, pprof->modules, module, 1, &number))
		return number;
	message = protobuf_begin(&pprof->out, PROFILE_MAPPING);
	protobuf_number(&pprof->out, FIELD_ID, number);
	protobuf_number(&pprof->out, MAPPING_FILE, file);
	protobuf_number(&pprof->out, MAPPING_HAS_FUNCTIONS, true);
	protobuf_end(&pprof->out, message);
	return number;
}

static void put_frame(struct pprof *pprof, uint64_t id, const struct frame_name *frame)
{
	uint64_t mapping = mapping_number(pprof, frame->module),
		 name = string_number(pprof, frame->function);
	struct protobuf *out = &pprof->out;
	size_t location, line;

	put_pair(out, PROFILE_FUNCTION, id, name);
	location = protobuf_begin(out, PROFILE_LOCATION);
	protobuf_number(out, FIELD_ID, id);
	protobuf_number(out, LOCATION_MAPPING, mapping);
	line = protobuf_begin(out, LOCATION_LINE);
	protobuf_number(out, LINE_FUNCTION, id);
	protobuf_end(out, line);
	protobuf_end(out, location);
}

static void put_sample(struct pprof *pprof, const struct profile_row *row)
{
	const char *const texts[] = {"thread", row->thread,
				     "state",  state_name(row->state),
				     "reason", reason_names[row->reason]};
	size_t n_texts = ELEMENTS(texts) - (row->state == TIME_SLEEP ? 0 : 2), sample;
	struct protobuf *out = &pprof->out;
	uint64_t labels[ELEMENTS(texts)];

	for (size_t i = 0; i < n_texts; i++)
		labels[i] = string_number(pprof, texts[i]);
	sample = protobuf_begin(out, PROFILE_SAMPLE);
	for (size_t i = 0; i < row->n_frames; i++)
		protobuf_number(out, SAMPLE_LOCATION, row->frames[i] + 1);
	protobuf_number(out, SAMPLE_VALUE, row->n_stacks);
	protobuf_number(out, SAMPLE_VALUE, MIN(row->ns, INT64_MAX));
	for (size_t i = 0; i < n_texts; i += 2)
		put_pair(out, SAMPLE_LABEL, labels[i], labels[i + 1]);
	protobuf_end(out, sample);
}

static void put_value_type(struct pprof *pprof, const char *type, const char *unit)
{
	uint64_t first = string_number(pprof, type), second = string_number(pprof, unit);

	put_pair(&pprof->out, PROFILE_SAMPLE_TYPE, first, second);
}

static int write_to_stream(void *out, const void *data, size_t size)
{
	fwrite(data, 1, size, out);
	return 0;
}

int write_pprof(const struct profile_view *view, FILE *out)
{
	CLEANUP(json_object_put)
	json_object *strings = json_object_new_object(), *modules = json_object_new_object();
	const struct profile_rows *rows = &view->profile->rows;
	struct pprof pprof = {{}, strings, modules};
	int r;

	if (!strings || !modules)
		return -ENOMEM;
	string_number(&pprof, "");
	put_value_type(&pprof, "samples", "count");
	put_value_type(&pprof, strcmp(view->state, "running") == 0 ? "cpu" : "wall", "nanoseconds");
	for (size_t i = 0; i < rows->n_frames; i++)
		put_frame(&pprof, i + 1, &rows->frames[i]);
	for (size_t i = 0; i < rows->count; i++)
		put_sample(&pprof, rows->list[i]);
	protobuf_number(&pprof.out, PROFILE_TIME, view->overview->wall_start);
	protobuf_number(&pprof.out, PROFILE_DURATION, view->overview->duration);
	protobuf_number(&pprof.out, PROFILE_COMMENT,
			string_number(&pprof, profile_view_summary(view).text));
	r = protobuf_flush(&pprof.out, write_to_stream, out);
	protobuf_done(&pprof.out);
	return r;
}
