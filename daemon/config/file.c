/* SPDX-License-Identifier: MIT */

#include "daemon/config/file.h"

#include <ctype.h>
#include <errno.h>
#include <ini.h>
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

PRINTF_LIKE(2, 3) static void complain(struct parser *parser, const char *format, ...)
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

/* Returns the line without the space around it, or NULL at the end and after a complaint. */
static char *read_physical_line(struct parser *parser, char line[static MAX_LINE_SIZE])
{
	size_t length = 0;
	int c;

	while ((c = getc(parser->file)) != EOF && c != '\n' && c != '\r') {
		if (c == '\0' || length == MAX_LINE_SIZE - 1) {
			complain(parser, c ? "The line is too long."
					   : "This is not UTF-8 text. Is it UTF-16?");
			return NULL;
		}
		line[length++] = (char)c;
		length = make_last_character_plain(line, length);
	}
	if (c == EOF && ferror(parser->file))
		complain(parser, "%m.");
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

/* inih would report only the first of these, and not how a line should look. */
static bool has_known_shape(const char *line)
{
	if (*line == '[')
		return strchr(line, ']') == line + strlen(line) - 1;
	return !*line || strchr(line + 1, '=');
}

/* Here, since inih does not tell two sections of one name apart. */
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
		complain(parser, "%s", problem.text);
}

/* For inih, which has no backslash at a line's end, and takes an indented line for a sequel. */
static char *read_line(char *out, int size, void *userdata)
{
	struct parser *parser = userdata;
	char buffer[MAX_LINE_SIZE];
	size_t length = 0;
	const char *line;

	*out = '\0';
	parser->line = parser->lines_read + 1;
	while ((line = read_physical_line(parser, buffer))) {
		if (is_comment(line) && length == 0)
			return out;
		if (is_comment(line))
			continue;
		if (length + strlen(line) + 2 >= (size_t)size) {
			complain(parser, "The line is too long.");
			return NULL;
		}
		stpcpy(out + length, line);
		length = cut_comment(out);
		if (!*line || out[length - 1] != '\\')
			break;
		out[length - 1] = ' ';
	}
	if (!has_known_shape(out)) {
		complain(parser, "'%s' is neither Key=value, [" CONFIG_SECTION "] nor a # comment.",
			 out);
		*out = '\0';
	}
	if (*out == '[')
		begin_section(parser, out);
	return line || length > 0 ? out : NULL;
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
		complain(parser, "The closing %c is missing.", quote);
	return at > start && !quote;
}

static void set(struct parser *parser, const struct setting *setting, const char *text)
{
	struct problem problem = {};

	if (!*text)
		return;
	if (setting->kind == SETTING_PATH && text[0] != '/')
		complain(parser, "%s: '%s' is not an absolute path.", setting->key, text);
	else if (settings_set(parser->settings, setting, setting->key, text, &problem) < 0)
		complain(parser, "%s", problem.text);
}

static void complain_of_key(struct parser *parser, const char *key)
{
	char keys[512] = "", *end = keys;

	for (size_t i = 0; i < N_SETTINGS; i++)
		end = stpcpy(stpcpy(end, i > 0 ? ", " : ""), all_settings[i].key);
	complain(parser, "Unknown key '%s'. The keys are %s.", key, keys);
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
		complain(parser, "%s", problem.text);
}

static int take_assignment(void *userdata, const char *section, const char *key, const char *value)
{
	const struct setting *setting = setting_for_key(key);
	struct parser *parser = userdata;
	char word[MAX_LINE_SIZE];

	if (parser->in_bad_section)
		return true;
	if (parser->trigger && setting)
		complain(parser, "%s belongs under [" CONFIG_SECTION "].", setting->key);
	else if (parser->trigger)
		set_in_trigger(parser, key, value);
	else if (is_trigger_key(key))
		complain(parser, "%s belongs under [" TRIGGER_SECTION " NAME].", key);
	else if (!setting)
		complain_of_key(parser, key);
	else if (is_empty(value))
		settings_reset(parser->settings, setting);
	else
		while (take_word(parser, &value, setting_is_list(setting) ? LIST_SEPARATORS : "",
				 word))
			set(parser, setting, word);
	return true;
}

int config_file_read(FILE *file, const char *path, struct settings *settings,
		     struct problem *problem)
{
	struct parser parser = {file, path, settings, problem};

#if HAVE_DECL_INI_MAX_LINE
	ini_max_line = MAX_LINE_SIZE;
	ini_allow_inline_comments = false;
#endif
	if (ini_parse_stream(read_line, &parser, take_assignment, &parser) != 0)
		return problem_add(
			problem, "%s: A line is neither Key=value nor [" CONFIG_SECTION "].", path);
	return parser.failed ? -EINVAL : 0;
}
