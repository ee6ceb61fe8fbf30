/* SPDX-License-Identifier: MIT */

#include "client/input/host-list.h"

#include <ctype.h>
#include <errno.h>
#include <string.h>

#include "base/io.h"
#include "base/log.h"
#include "base/units.h"

/* Leaves room for the file's suffixes within NAME_MAX. */
#define MAX_NAME_LENGTH 240
#define MAX_FILE_SIZE (32 * MIB)
#define SEPARATORS ", \t\r\n"
#define BYTE_ORDER_MARK "\xef\xbb\xbf"

bool host_name_is_safe(const char *name)
{
	const char *user_end = strrchr(name, '@'), *host = user_end ? user_end + 1 : name;

	for (const char *at = name; *at; at++)
		if (!(isascii(*at) && isalnum(*at)) && !strchr("._-:@%+", *at))
			return false;
	/* strchr() finds the end of an empty one too. */
	return strlen(name) <= MAX_NAME_LENGTH && !strchr("-.@%+", *name) && !strchr("-.%+", *host);
}

static int add_names(json_object *names, char *list, const char *where)
{
	for (const char *name; (name = strsep(&list, SEPARATORS));) {
		if (!*name)
			continue;
		if (!host_name_is_safe(name))
			return log_error(
				EINVAL,
				"%s: '%.300s' is not a name such as web-1, admin@web-1 or "
				"192.0.2.7. Ports and options go in ssh's configuration, or "
				"in --ssh.",
				where, name);
		json_set(names, name, NULL);
		if (json_object_object_length(names) > MAX_HOSTS)
			return log_error(E2BIG, "%s: more than %s hosts.", where,
					 format_count(MAX_HOSTS).text);
	}
	return 0;
}

static int add_lines(json_object *names, char *text, const char *path)
{
	char where[512];
	int r = 0;

	if (strncmp(text, BYTE_ORDER_MARK, strlen(BYTE_ORDER_MARK)) == 0)
		text += strlen(BYTE_ORDER_MARK);
	for (size_t number = 1; text && r >= 0; number++) {
		char *line = strsep(&text, strchr(text, '\n') ? "\n" : "\r");

		*strchrnul(line, '#') = '\0';
		snprintf(where, sizeof(where), "%s:%zu", path, number);
		r = add_names(names, line, where);
	}
	return r;
}

static int add_file(json_object *names, const char *path)
{
	bool is_stdin = strcmp(path, "-") == 0;
	CLEANUP(free) char *text = NULL;
	ssize_t size = read_whole_file(is_stdin ? "/dev/stdin" : path, MAX_FILE_SIZE, &text);

	if (size < 0)
		return log_error((int)size, "--hosts: cannot read %s: %m", path);
	if (strlen(text) != (size_t)size)
		return log_error(EINVAL, "--hosts: %s is not plain text. Save it as UTF-8.", path);
	return add_lines(names, text, is_stdin ? "standard input" : path);
}

int host_list_add(json_object *names, const char *text)
{
	CLEANUP(free) char *list = strdup(text);

	if (!names || !list)
		return log_no_memory();
	return *list == '@' ? add_file(names, list + 1) : add_names(names, list, "--hosts");
}
