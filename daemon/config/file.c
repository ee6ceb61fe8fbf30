/* SPDX-License-Identifier: MIT */

#include "daemon/config/file.h"

#include <ctype.h>
#include <errno.h>
#include <stdarg.h>
#include <string.h>
#include <strings.h>

#define MAX_LINE_SIZE 4096
#define LIST_SEPARATORS " \t,"
#define BYTE_ORDER_MARK "\xef\xbb\xbf"

struct parser {
	FILE *file;
	const char *path;
	struct settings *settings;
	struct problem *problem;
	unsigned line, lines_read; /* where the present assignment starts and ends */
	struct trigger *trigger;   /* whose section this is */
	bool in_bad_section, failed;
};

PRINTF_LIKE(2, 3) static void add_mistake(struct parser *parser, const char *format, ...)
{
	va_list arguments;
	char text[1024];

	va_start(arguments, format);
	vsnprintf(text, sizeof(text), format, arguments);
	va_end(arguments);
	problem_add(parser->problem, "%s:%u: %s", parser->path, parser->line, text);
	parser->failed = true;
}

/* Text from a web page or a document has these for spaces and quotes. Returns the new length. */
static size_t make_last_character_plain(char *line, size_t length)
{
	static const struct {
		const char *fancy;
		char plain;
	} characters[] = {{"\u00a0", ' '}, {"\u201c", '"'}, {"\u201d", '"'}};

	for (size_t i = 0; i < ELEMENTS(characters); i++) {
		size_t size = strlen(characters[i].fancy);

		if (length >= size &&
		    memcmp(line + length - size, characters[i].fancy, size) == 0) {
			line[length - size] = characters[i].plain;
			return length - size + 1;
		}
	}
	return length;
}

/* Returns the line without the space around it, or NULL at the end and after a mistake. */
static char *read_physical_line(struct parser *parser, char line[static MAX_LINE_SIZE])
{
	size_t length = 0;
	int c;

	while ((c = getc(parser->file)) != EOF && c != '\n' && c != '\r') {
		if (c == '\0' || length == MAX_LINE_SIZE - 1) {
			add_mistake(parser, c ? "The line is too long."
					      : "This is not UTF-8 text. Is it UTF-16?");
			return NULL;
		}
		line[length++] = (char)c;
		length = make_last_character_plain(line, length);
	}
	if (c == EOF && ferror(parser->file))
		add_mistake(parser, "%m.");
	if (c == EOF && length == 0)
		return NULL;
	if (c == '\r' && (c = getc(parser->file)) != '\n')
		ungetc(c, parser->file);

	while (length > 0 && isspace((unsigned char)line[length - 1]))
		length--;
	line[length] = '\0';
	if (parser->lines_read++ == 0 &&
	    strncmp(line, BYTE_ORDER_MARK, strlen(BYTE_ORDER_MARK)) == 0)
		line += strlen(BYTE_ORDER_MARK);
	return line + strspn(line, " \t");
}

static bool is_comment(const char *text)
{
	return *text == '#' || *text == ';';
}

/* Returns the length that is left. */
static size_t cut_comment(char *line)
{
	char *at = line, quote = '\0';

	for (; *at; at++) {
		if (quote && *at == '\\' && at[1])
			at++;
		else if (*at == quote)
			quote = '\0';
		else if (!quote && at > line && strchr("\"'", *at) && strchr("=, \t", at[-1]))
			quote = *at;
		else if (!quote && at > line && is_comment(at) && isblank((unsigned char)at[-1]))
			break;
	}
	while (at > line && isblank((unsigned char)at[-1]))
		at--;
	*at = '\0';
	return at - line;
}

static void begin_section(struct parser *parser, const char *line)
{
	char kind[64] = "", name[128] = "";
	struct problem problem = {};
	size_t length;

	sscanf(line, "[ %63[^] \t] %127[^]]", kind, name);
	for (length = strlen(name); length > 0 && isblank((unsigned char)name[length - 1]);)
		name[--length] = '\0';
	parser->trigger = NULL;
	if (strcasecmp(kind, TRIGGER_SECTION) == 0)
		parser->trigger = triggers_open(&parser->settings->triggers, name, &problem);
	else if (strcasecmp(kind, CONFIG_SECTION) != 0 || *name)
		problem_add(&problem,
			    "Unknown section %s. There are [" CONFIG_SECTION
			    "] and [" TRIGGER_SECTION " NAME].",
			    line);
	if (parser->trigger && !*parser->trigger->origin)
		snprintf(parser->trigger->origin, sizeof(parser->trigger->origin), "%.240s:%u",
			 parser->path, parser->line);
	parser->in_bad_section = *problem.text;
	if (parser->in_bad_section)
		add_mistake(parser, "%s", problem.text);
}

/* Joins lines that end in a backslash, without their comments. Returns whether there was any. */
static bool read_line(struct parser *parser, char out[static MAX_LINE_SIZE])
{
	char buffer[MAX_LINE_SIZE];
	size_t length = 0;
	const char *line;

	*out = '\0';
	parser->line = parser->lines_read + 1;
	while ((line = read_physical_line(parser, buffer))) {
		if (is_comment(line) && length == 0)
			return true;
		if (is_comment(line))
			continue;
		if (length + strlen(line) + 2 >= MAX_LINE_SIZE) {
			add_mistake(parser, "The line is too long.");
			return false;
		}
		stpcpy(out + length, line);
		length = cut_comment(out);
		if (!*line || out[length - 1] != '\\')
			break;
		out[length - 1] = ' ';
	}
	return line || length > 0;
}

/*
 * Copies the next word without its quotes, and returns whether there was one. With no separators,
 * the word is all that is left.
 */
static bool take_word(struct parser *parser, const char **text, const char *separators, char *word)
{
	const char *at = *text + strspn(*text, separators), *start = at;
	char *end = word, quote = '\0';

	for (; *at && (quote || !strchr(separators, *at)); at++) {
		if (*at == quote) {
			quote = '\0';
		} else if (!quote && strchr("\"'", *at) && (at == start || at[-1] == '=')) {
			quote = *at;
		} else {
			at += quote && *at == '\\' && at[1];
			*end++ = *at;
		}
	}
	*end = '\0';
	*text = at;
	if (quote)
		add_mistake(parser, "The closing %c is missing.", quote);
	return at > start && !quote;
}

static void set(struct parser *parser, const struct setting *setting, const char *text)
{
	struct problem problem = {};

	if (!*text)
		return;
	if (setting->kind == SETTING_PATH && text[0] != '/')
		add_mistake(parser, "%s: '%s' is not an absolute path.", setting->key, text);
	else if (settings_set(parser->settings, setting, setting->key, text, &problem) < 0)
		add_mistake(parser, "%s", problem.text);
}

static void add_unknown_key(struct parser *parser, const char *key)
{
	char keys[512] = "", *end = keys;

	for (size_t i = 0; i < N_SETTINGS; i++)
		end = stpcpy(stpcpy(end, i > 0 ? ", " : ""), all_settings[i].key);
	add_mistake(parser, "Unknown key '%s'. The keys are %s.", key, keys);
}

static bool is_empty(const char *value)
{
	return !*value || strcmp(value, "\"\"") == 0 || strcmp(value, "''") == 0;
}

static void set_in_trigger(struct parser *parser, const char *key, const char *value)
{
	struct problem problem = {};
	char word[MAX_LINE_SIZE];

	if (is_empty(value))
		trigger_set(parser->trigger, key, "", &problem);
	while (take_word(parser, &value, trigger_key_is_list(key) ? LIST_SEPARATORS : "", word))
		if (*word)
			trigger_set(parser->trigger, key, word, &problem);
	if (*problem.text)
		add_mistake(parser, "%s", problem.text);
}

static void take_assignment(struct parser *parser, const char *key, const char *value)
{
	const struct setting *setting = setting_for_key(key);
	char word[MAX_LINE_SIZE];

	if (parser->in_bad_section)
		return;
	if (parser->trigger && setting)
		add_mistake(parser, "%s belongs under [" CONFIG_SECTION "].", setting->key);
	else if (parser->trigger)
		set_in_trigger(parser, key, value);
	else if (is_trigger_key(key))
		add_mistake(parser, "%s belongs under [" TRIGGER_SECTION " NAME].", key);
	else if (!setting)
		add_unknown_key(parser, key);
	else if (is_empty(value))
		settings_reset(parser->settings, setting);
	else
		while (take_word(parser, &value, setting_is_list(setting) ? LIST_SEPARATORS : "",
				 word))
			set(parser, setting, word);
}

static char *trim(char *text)
{
	for (char *end = strchr(text, '\0'); end > text && isspace((unsigned char)end[-1]);)
		*--end = '\0';
	return text + strspn(text, " \t\f\v");
}

int config_file_read(FILE *file, const char *path, struct settings *settings,
		     struct problem *problem)
{
	struct parser parser = {file, path, settings, problem};
	char buffer[MAX_LINE_SIZE];

	while (read_line(&parser, buffer)) {
		char *line = trim(buffer), *key;

		if (*line == '[' && strchr(line, ']') == line + strlen(line) - 1) {
			begin_section(&parser, line);
		} else if (*line && *line != '[' && strchr(line + 1, '=')) {
			/* A colon ends the key too, as in "Property: rack=12". */
			key = trim(strsep(&line, "=:"));
			take_assignment(&parser, key, trim(line));
		} else if (*line) {
			add_mistake(&parser,
				    "'%s' is neither Key=value, [" CONFIG_SECTION
				    "] nor a # comment.",
				    line);
		}
	}
	return parser.failed ? -EINVAL : 0;
}
