/* SPDX-License-Identifier: MIT */

#include "client/output/html/page.h"

// clang-format off
static const char report_markup[] =
#include "client/output/html/report.html.inc"
;
static const char report_style[] =
#include "client/output/html/report.css.inc"
#include "client/output/html/flame.css.inc"
;
static const char report_script[] =
#include "client/output/html/text.js.inc"
#include "client/output/html/flame.js.inc"
#include "client/output/html/slices.js.inc"
#include "client/output/html/model.js.inc"
#include "client/output/html/pixels.js.inc"
#include "client/output/html/rows.js.inc"
#include "client/output/html/painter.js.inc"
#include "client/output/html/timeline.js.inc"
#include "client/output/html/controls.js.inc"
#include "client/output/html/address.js.inc"
#include "client/output/html/widgets.js.inc"
#include "client/output/html/answer.js.inc"
#include "client/output/html/tables.js.inc"
#include "client/output/html/report.js.inc"
;
static const char flame_markup[] =
#include "client/output/html/flame.html.inc"
;
static const char flame_style[] =
#include "client/output/html/flame.css.inc"
;
static const char flame_script[] =
#include "client/output/html/text.js.inc"
#include "client/output/html/flame.js.inc"
;
static const char viewer_markup[] =
#include "client/output/html/viewer.html.inc"
;
static const char viewer_script[] =
#include "client/output/html/viewer.js.inc"
;
// clang-format on

/* Without a less-than sign, no name can end the element or begin a comment in it. */
static void print_data(FILE *out, const char *id, json_object *data)
{
	fprintf(out, "<script type=\"application/json\" id=\"%s\">", id);
	for (const char *at = json_format(data) ?: "null"; *at; at++)
		if (*at == '<')
			fputs("\\u003c", out);
		else
			putc(*at, out);
	fputs("</script>\n", out);
}

void print_report_start(FILE *out)
{
	fprintf(out, "%s<style>\n%s</style>\n", report_markup, report_style);
}

void print_findings_start(FILE *out, size_t number, json_object *findings)
{
	char id[32];

	snprintf(id, sizeof(id), "findings-%zu", number);
	print_data(out, id, findings);
	fprintf(out, "<script type=\"text/plain\" id=\"timeline-%zu\">", number);
}

void print_findings_end(FILE *out)
{
	fputs("</script>\n", out);
}

void print_report_end(FILE *out)
{
	fprintf(out, "<script>\n%s</script>\n", report_script);
}

void print_flame_page(FILE *out, json_object *data)
{
	fprintf(out, "%s<style>\n%s</style>\n", flame_markup, flame_style);
	print_data(out, "flame-data", data);
	fprintf(out,
		"<script>\n%snew FlameGraph(byId('flame'), dataOf('flame-data'));\n</script>\n",
		flame_script);
}

char *viewer_page(json_object *settings)
{
	char *page = NULL;
	size_t size;
	FILE *out = open_memstream(&page, &size);

	if (!out)
		return NULL;
	fputs(viewer_markup, out);
	print_data(out, "settings", settings);
	fprintf(out, "<script>\n%s</script>\n", viewer_script);
	fclose(out);
	return page;
}
