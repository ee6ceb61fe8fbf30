/* SPDX-License-Identifier: MIT */

#include "chrome-json/chrome-json.h"

#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#define BUFFER_SIZE ((size_t)64 * 1024)
#define NUMBER_SIZE 40

struct chrome_json {
	fxt_write_fn write;
	void *userdata;
	int error;
	bool any;
	size_t used;
	char buffer[BUFFER_SIZE];
};

int chrome_json_flush(struct chrome_json *json)
{
	int r = json->error == 0 && json->used > 0
			? json->write(json->userdata, json->buffer, json->used)
			: 0;

	json->error = r < 0 ? r : json->error;
	json->used = 0;
	return json->error;
}

static inline void put_char(struct chrome_json *json, char c)
{
	if (json->used == BUFFER_SIZE)
		chrome_json_flush(json);
	json->buffer[json->used++] = c;
}

static void put(struct chrome_json *json, const char *text)
{
	while (*text)
		put_char(json, *text++);
}

static void put_digits(struct chrome_json *json, uint64_t number, size_t least)
{
	char digits[NUMBER_SIZE];
	size_t count = 0;

	for (; number > 0 || count < least; number /= 10)
		digits[count++] = (char)('0' + number % 10);
	while (count > 0)
		put_char(json, digits[--count]);
}

static void put_number(struct chrome_json *json, const char *key, uint64_t number)
{
	put(json, key);
	put_digits(json, number, 1);
}

static void put_microseconds(struct chrome_json *json, const char *key, uint64_t ns)
{
	put_number(json, key, ns / 1000);
	put_char(json, '.');
	put_digits(json, ns % 1000, 3);
}

/* As a string, since JavaScript's numbers have too few bits. */
static void put_hex(struct chrome_json *json, const char *key, uint64_t number)
{
	char text[NUMBER_SIZE];

	snprintf(text, sizeof(text), "\"0x%" PRIx64 "\"", number);
	put(json, key);
	put(json, text);
}

static void put_real(struct chrome_json *json, double real)
{
	char text[NUMBER_SIZE];
	bool has_point = false;

	if (!isfinite(real)) {
		put(json, isnan(real) ? "\"NaN\"" : real > 0 ? "\"Infinity\"" : "\"-Infinity\"");
		return;
	}
	snprintf(text, sizeof(text), "%.15g", real);
	if (strtod(text, NULL) != real)
		snprintf(text, sizeof(text), "%.17g", real);
	/* The program's locale may have any sign for the point. */
	for (const char *at = text; *at; at++)
		if (strchr("0123456789e+-", *at)) {
			put_char(json, *at);
		} else if (!has_point) {
			put_char(json, '.');
			has_point = true;
		}
}

static void put_string(struct chrome_json *json, const char *key, const struct fxt_string *string)
{
	put(json, key);
	put_char(json, '"');
	for (uint32_t i = 0; i < string->size; i++) {
		char c = string->text[i], escape[8];

		if ((uint8_t)c < ' ') {
			snprintf(escape, sizeof(escape), "\\u%04x", c);
			put(json, escape);
			continue;
		}
		if (c == '"' || c == '\\')
			put_char(json, '\\');
		put_char(json, c);
	}
	put_char(json, '"');
}

static void put_value(struct chrome_json *json, const struct fxt_argument *argument)
{
	switch (argument->type) {
	case FXT_ARGUMENT_INT32:
	case FXT_ARGUMENT_INT64:
		put_number(json, argument->integer < 0 ? "-" : "",
			   argument->integer < 0 ? -argument->number : argument->number);
		break;
	case FXT_ARGUMENT_UINT32:
	case FXT_ARGUMENT_UINT64:
	case FXT_ARGUMENT_KOID:
		put_number(json, "", argument->number);
		break;
	case FXT_ARGUMENT_DOUBLE:
		put_real(json, argument->real);
		break;
	case FXT_ARGUMENT_STRING:
		put_string(json, "", &argument->string);
		break;
	case FXT_ARGUMENT_POINTER:
		put_hex(json, "", argument->number);
		break;
	case FXT_ARGUMENT_BOOL:
		put(json, argument->number ? "true" : "false");
		break;
	default:
		put(json, "null");
		break;
	}
}

static void begin_event(struct chrome_json *json, const char *phase, uint64_t process,
			uint64_t thread)
{
	put(json, json->any ? ",\n{\"ph\":" : "\n{\"ph\":");
	put(json, phase);
	put_number(json, ",\"pid\":", process);
	put_number(json, ",\"tid\":", thread);
	json->any = true;
}

static void put_event(struct chrome_json *json, const struct fxt_record *record)
{
	static const char *const phases[] = {
		[FXT_EVENT_INSTANT] = "\"i\",\"s\":\"t\"",
		[FXT_EVENT_COUNTER] = "\"C\"",
		[FXT_EVENT_BEGIN] = "\"B\"",
		[FXT_EVENT_END] = "\"E\"",
		[FXT_EVENT_COMPLETE] = "\"X\"",
		[FXT_EVENT_ASYNC_BEGIN] = "\"b\"",
		[FXT_EVENT_ASYNC_INSTANT] = "\"n\"",
		[FXT_EVENT_ASYNC_END] = "\"e\"",
		[FXT_EVENT_FLOW_BEGIN] = "\"s\"",
		[FXT_EVENT_FLOW_STEP] = "\"t\"",
		[FXT_EVENT_FLOW_END] = "\"f\",\"bp\":\"e\"",
	};
	const struct fxt_event *event = &record->event;

	begin_event(json, phases[event->kind], event->process, event->thread);
	put_microseconds(json, ",\"ts\":", event->time);
	put_string(json, ",\"cat\":", &event->category);
	put_string(json, ",\"name\":", &event->name);
	if (event->kind == FXT_EVENT_COMPLETE)
		put_microseconds(json, ",\"dur\":",
				 event->trailer > event->time ? event->trailer - event->time : 0);
	else if (event->kind > FXT_EVENT_COMPLETE || event->trailer != 0)
		put_hex(json, ",\"id\":", event->trailer);
	for (size_t i = 0; i < record->n_arguments; i++) {
		put_string(json, i == 0 ? ",\"args\":{" : ",", &record->arguments[i].name);
		put_char(json, ':');
		put_value(json, &record->arguments[i]);
	}
	put(json, record->n_arguments > 0 ? "}}" : "}");
}

static void put_name(struct chrome_json *json, const struct fxt_record *record)
{
	const struct fxt_object *object = &record->object;
	uint64_t process = object->id;

	for (size_t i = 0; i < record->n_arguments; i++)
		if (record->arguments[i].type == FXT_ARGUMENT_KOID)
			process = record->arguments[i].number;
	if (object->kind == FXT_OBJECT_THREAD)
		begin_event(json, "\"M\",\"name\":\"thread_name\"", process, object->id);
	else if (object->kind == FXT_OBJECT_PROCESS)
		begin_event(json, "\"M\",\"name\":\"process_name\"", object->id, object->id);
	else
		return;
	put_string(json, ",\"args\":{\"name\":", &object->name);
	put(json, "}}");
}

int chrome_json_write(struct chrome_json *json, const struct fxt_record *record)
{
	const struct fxt_log *log = &record->log;

	if (record->type == FXT_RECORD_EVENT)
		put_event(json, record);
	else if (record->type == FXT_RECORD_OBJECT)
		put_name(json, record);
	else if (record->type == FXT_RECORD_LOG)
		put_event(json, &(struct fxt_record){.event = {FXT_EVENT_INSTANT, log->time,
							       log->process, log->thread,
							       fxt_text("log"), log->message}});
	return json->error;
}

int chrome_json_new(fxt_write_fn write, void *userdata, struct chrome_json **ret)
{
	struct chrome_json *json = calloc(1, sizeof(*json));

	if (!json)
		return -ENOMEM;
	json->write = write;
	json->userdata = userdata;
	/* The bare list, since viewers take that even if a crash has cut it off. */
	put_char(json, '[');
	*ret = json;
	return 0;
}

int chrome_json_finish(struct chrome_json *json)
{
	put(json, "\n]\n");
	return chrome_json_flush(json);
}

void chrome_json_free(struct chrome_json *json)
{
	free(json);
}
