/* SPDX-License-Identifier: MIT */

#include "client/output/result.h"

#include "base/units.h"

FILE *result_stream(const struct output *output)
{
	return output_is_stdout(output) ? stderr : stdout;
}

json_object *result_to_json(const struct output *output, const struct event_counts *counts,
			    uint64_t left_out)
{
	json_object *result = json_object_new_object();

	json_set_text(result, "path", output_path(output));
	json_set_number(result, "size", output_size(output));
	event_counts_to_json(counts, result);
	json_set_number(result, "left_out", left_out);
	return result;
}

void print_written(FILE *out, const struct output *output, const struct event_counts *counts,
		   uint64_t left_out, const char *extent)
{
	fprintf(out, "Wrote %s (%s): %s%s, %s lost.\n",
		output_is_stdout(output) ? "to standard output" : output_path(output),
		format_size(output_size(output)).text,
		format_counted(event_counts_recorded(counts), "event").text, extent,
		format_count(counts->lost + counts->app_lost).text);
	if (left_out > 0)
		fprintf(out, "Left out, since this format has no place for them: %s.\n",
			format_counted(left_out, "event").text);
}
