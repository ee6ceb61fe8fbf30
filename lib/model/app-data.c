/* SPDX-License-Identifier: MIT */

#include "model/app-data.h"

#include <inttypes.h>
#include <math.h>

#include "fxt/utf8.h"

static size_t room_for(const struct fxt_string *string)
{
	bool sound = utf8_is_valid(string->text, string->size) &&
		     (string->size == 0 || !memchr(string->text, '\0', string->size));

	return sound ? string->size + 1 : UTF8_REPAIRED_SIZE(string->size);
}

static char *keep(struct fxt_string *string, char *at)
{
	*string = (struct fxt_string){at, utf8_repair(at, string->text, string->size)};
	return at + string->size + 1;
}

struct app_data *app_data_new(struct fxt_string category, struct fxt_string name, uint64_t id,
			      const struct fxt_argument *arguments, size_t n_arguments)
{
	size_t fixed = sizeof(struct app_data) + n_arguments * sizeof(*arguments);
	size_t size = fixed + room_for(&category) + room_for(&name);
	struct app_data *data;
	char *at;

	for (size_t i = 0; i < n_arguments; i++)
		size += room_for(&arguments[i].name) + (arguments[i].type == FXT_ARGUMENT_STRING
								? room_for(&arguments[i].string)
								: 0);
	data = malloc(size);
	if (!data)
		return NULL;
	*data = (struct app_data){
		.references = 1, .size = size, .id = id, .category = category, .name = name};
	at = keep(&data->name, keep(&data->category, (char *)data + fixed));
	for (size_t i = 0; i < n_arguments; i++) {
		struct fxt_argument *copy = &data->arguments[data->n_arguments];

		/* libtracer writes none. */
		if (arguments[i].type == FXT_ARGUMENT_BLOB)
			continue;
		*copy = arguments[i];
		at = keep(&copy->name, at);
		if (copy->type == FXT_ARGUMENT_STRING)
			at = keep(&copy->string, at);
		data->n_arguments++;
	}
	return data;
}

struct app_data *app_data_ref(struct app_data *data)
{
	atomic_fetch_add_explicit(&data->references, 1, memory_order_relaxed);
	return data;
}

void app_data_unref(struct app_data *data)
{
	if (!data || atomic_fetch_sub(&data->references, 1) > 1)
		return;
	if (data->meter)
		*data->meter -= data->size;
	free(data);
}

bool app_counter_series(const struct app_data *data, size_t index,
			char ret[static COUNTER_NAME_SIZE])
{
	const struct fxt_argument *series = &data->arguments[index];
	bool is_only = data->n_arguments == 1 && strcmp(series->name.text, "value") == 0;

	snprintf(ret, COUNTER_NAME_SIZE, "%s%s%s", data->name.text, is_only ? "" : " ",
		 is_only ? "" : series->name.text);
	ret[utf8_trim(ret, strlen(ret))] = '\0';
	return series->type >= FXT_ARGUMENT_INT32 && series->type <= FXT_ARGUMENT_DOUBLE;
}

double app_counter_value(const struct fxt_argument *series)
{
	if (series->type == FXT_ARGUMENT_DOUBLE)
		return series->real;
	return series->type == FXT_ARGUMENT_UINT64 ? (double)series->number
						   : (double)series->integer;
}

static json_object *value_to_json(const struct fxt_argument *argument)
{
	char text[32];

	switch (argument->type) {
	case FXT_ARGUMENT_NULL:
		return NULL;
	case FXT_ARGUMENT_INT32:
	case FXT_ARGUMENT_INT64:
		return json_object_new_int64(argument->integer);
	case FXT_ARGUMENT_DOUBLE:
		snprintf(text, sizeof(text), "%g", argument->real);
		return isfinite(argument->real) ? json_object_new_double(argument->real)
						: json_text(text);
	case FXT_ARGUMENT_STRING:
		return json_text(argument->string.text);
	case FXT_ARGUMENT_POINTER:
		snprintf(text, sizeof(text), "0x%" PRIx64, argument->number);
		return json_text(text);
	case FXT_ARGUMENT_BOOL:
		return json_object_new_boolean(argument->number != 0);
	default:
		return json_object_new_uint64(argument->number);
	}
}

json_object *app_arguments_to_json(const struct app_data *data, size_t count)
{
	json_object *object = count > 0 ? json_object_new_object() : NULL;

	for (size_t i = 0; i < count; i++)
		json_set(object, data->arguments[i].name.text, value_to_json(&data->arguments[i]));
	return object;
}
