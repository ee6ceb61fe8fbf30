/* SPDX-License-Identifier: MIT */

#include "client/output/json-output.h"

#include <string.h>

#include "base/log.h"
#include "base/text.h"

static void print_line(const char *text)
{
	print_json_escaped(stdout, text, strlen(text));
	putchar('\n');
}

void print_json(json_object *value)
{
	print_line(json_format_pretty(value));
}

void print_json_line(json_object *value)
{
	print_line(json_format(value) ?: "");
}

void print_json_start(json_object *members)
{
	const char *text = json_format_pretty(members);

	print_json_escaped(stdout, text, strlen(text) - MIN(strlen(text), strlen("\n}")));
}

void print_json_list_start(const char *key)
{
	printf(",\n  \"%s\": [", key);
}

void print_json_list_entry(size_t index, json_object *entry)
{
	const char *text = json_format(entry) ?: "";

	fputs(index > 0 ? ",\n    " : "\n    ", stdout);
	print_json_escaped(stdout, text, strlen(text));
	json_object_put(entry);
}

void print_json_list_end(void)
{
	fputs("\n  ]", stdout);
}

int print_json_list(const char *key, json_object *array)
{
	if (!array)
		return log_no_memory();
	print_json_list_start(key);
	for (size_t i = 0; i < json_length(array); i++)
		print_json_list_entry(i, json_object_get(json_object_array_get_idx(array, i)));
	print_json_list_end();
	json_object_put(array);
	return 0;
}

void print_json_end(void)
{
	puts("\n}");
}
