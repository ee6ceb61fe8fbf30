/* SPDX-License-Identifier: MIT */

#include "import/text/html.h"

#include "import/text/ftrace-line.h"
#include "import/text/scan.h"

/* A line of a JavaScript string, which ends in \n\ unless it is the last. Returns whether it is. */
static bool unquote(struct line *line)
{
	char *out = line->text, *at = line->text;
	bool is_last;

	for (; *at && *at != '"'; at++) {
		if (*at == '\\' && (at[1] == 'n' || !at[1])) {
			at += at[1] != '\0';
			continue;
		}
		at += *at == '\\';
		*out++ = *at;
	}
	is_last = *at == '"';
	line->size = out - line->text;
	*out = '\0';
	return is_last;
}

bool opens_html(const char *line)
{
	line += strspn(line, " \t");
	return strncasecmp(line, "<!DOCTYPE", strlen("<!DOCTYPE")) == 0 ||
	       strncasecmp(line, "<html", strlen("<html")) == 0;
}

static enum html_place place_opened_by(const char *line)
{
	if (starts_with(line, "<script class=\"trace-data\""))
		return AT_BLOCK_START;
	if (starts_with(line, "var linuxPerfData = \"") || starts_with(line, "linuxPerfData = \""))
		return IN_SCRIPT_STRING;
	return starts_with(line, "<meta name=\"generator\" content=\"tracectl") ? IN_OWN_REPORT
										: IN_HTML;
}

bool html_unwrap(enum html_place *place, struct line *line)
{
	const char *start = skip_spaces(line->text);
	struct ftrace_line parsed;

	if (*place == IN_SCRIPT_STRING) {
		*place = unquote(line) ? IN_HTML : IN_SCRIPT_STRING;
		return true;
	}
	if (*place == IN_HTML)
		*place = place_opened_by(start);
	else if (starts_with(start, "</script>"))
		*place = IN_HTML;
	else if (*place == AT_BLOCK_START && *start)
		*place = *start == '#' || (!strchr("{[", *start) &&
					   parse_ftrace_line(line->text, line->size, &parsed))
				 ? IN_BLOCK
				 : IN_HTML;
	return *place == IN_BLOCK;
}
