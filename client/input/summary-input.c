/* SPDX-License-Identifier: MIT */

#include "client/input/summary-input.h"

#include <fcntl.h>
#include <string.h>

#include "base/log.h"
#include "base/timestamp.h"
#include "client/input/manifest.h"
#include "client/input/messages.h"
#include "model/header.h"

/* Less than this part of a window beyond its edges goes without saying. */
#define NOTABLE_EXCESS 20

static const struct summary_limits read_limits = {
	.threads = 10000, .stalls = 100000, .waits = 1000, .marks = 100000};

struct summary_file {
	char *path;
	int fd;                       /* or -1 while there are too many */
	bool is_passed_over;          /* it is damaged, or another holds it */
	struct summary_extent extent; /* only for sorting */
};

struct summary_input {
	uint64_t since, until, before; /* on the host's own clock */
	struct member member;
	int64_t correction;
	struct summary_file *files;
	size_t first, count; /* the chosen ones are from the first on */
	size_t n_files;
	struct summary_reach reach;
	struct bytes data;
	bool has_warned, is_corrupt;
};

struct pass {
	const struct summary_reading *reading;
	struct summary *sum;
	size_t n_added, piece_size;
	struct summary_extent last;
	struct coverage coverage;
};

static uint64_t shifted(uint64_t wall_time, int64_t by)
{
	return wall_time == 0 || wall_time == NO_END ? wall_time : wall_time + by;
}

struct summary_input *summary_input_new(uint64_t since, uint64_t until, struct member member)
{
	struct summary_input *input = malloc(sizeof(*input));
	int64_t correction = member.host ? host_clock_correction(member.host) : 0;

	if (input)
		*input = (struct summary_input){shifted(since, correction),
						shifted(until, correction), NO_END, member,
						correction};
	return input;
}

int summary_input_add(struct summary_input *input, const char *directory, const char *name)
{
	struct summary_file *files = input->files, file = {.fd = -1};

	if (powerof2(input->n_files))
		files = reallocarray(files, MAX(2 * input->n_files, 1), sizeof(*files));
	input->files = files ?: input->files;
	if (!files ||
	    asprintf(&file.path, "%s%s%s", directory ?: "", directory ? "/" : "", name) < 0)
		return log_no_memory();
	if (!input->member.host && input->n_files < (size_t)sysconf(_SC_OPEN_MAX) / 4)
		file.fd = open(file.path, O_RDONLY | O_CLOEXEC);
	files[input->n_files++] = file;
	return 0;
}

static int log_damage(struct summary_input *input, struct summary_file *file, int error)
{
	file->is_passed_over = input->is_corrupt = true;
	if (error == -ENOMEM)
		return log_no_memory();
	if (error == ERROR_NEWER_FORMAT)
		return log_error(error, "%s is a summary in a newer format. Upgrade tracectl.",
				 file->path);
	if (error_is_errno(error) && error != -EIO && error != -ENOENT)
		return log_unreadable(file->path, error);
	log_warning(error == ERROR_NOT_A_TRACE ? ERROR_CORRUPT : error,
		    "Cannot read the summary %s: %m. Using the others.", file->path);
	return 0;
}

static bool is_wanted(const struct summary_input *input, const struct summary_extent *extent)
{
	/* A window may be shorter than the tolerance. */
	uint64_t margin = MIN(CLOCK_TOLERANCE, (input->until - input->since) / 4);

	return extent->start + margin < input->until && extent->end > input->since + margin &&
	       extent->start + CLOCK_TOLERANCE < input->before;
}

typedef int (*encoded_fn)(struct summary_input *input, struct encoded_summary encoded,
			  void *userdata);

/* Calls the function for each that is wanted. Returns its first result that is not 0. */
static int read_file(struct summary_input *input, struct summary_file *file, encoded_fn function,
		     void *userdata)
{
	CLEANUP(close)
	int late =
		file->fd < 0 && !file->is_passed_over ? open(file->path, O_RDONLY | O_CLOEXEC) : -1;
	int fd = MAX(file->fd, late), r = fd < 0 || lseek(fd, 0, SEEK_SET) < 0 ? -errno : 0;
	struct encoded_summary encoded;
	struct cursor cursor;

	if (file->is_passed_over)
		return 0;
	r = r ?: summary_file_read(fd, &input->data);
	cursor = cursor_over(&input->data);
	while (r >= 0 && (r = summary_next(&cursor, &encoded)) > 0)
		if (is_wanted(input, &encoded.extent) &&
		    (r = function(input, encoded, userdata)) != 0)
			return r == ERROR_CORRUPT
				       ? log_error(r, "The summary %s is corrupt.", file->path)
				       : r;
	return r < 0 ? log_damage(input, file, r) : 0;
}

struct survey {
	struct summary_file *file;
	json_object *header; /* the first that has been met */
};

static int survey(struct summary_input *input, struct encoded_summary encoded, void *userdata)
{
	struct survey *survey = userdata;
	struct summary_extent *extent = &survey->file->extent;
	CLEANUP(json_object_put) json_object *header = summary_header(encoded);

	*extent = (struct summary_extent){extent->start ?: encoded.extent.start, encoded.extent.end,
					  encoded.extent.last_sequence};
	if (survey->header && header && !headers_share_host(survey->header, header))
		return log_error(EINVAL,
				 "%s is of another host. To read a fleet, name its directory.",
				 survey->file->path);
	survey->header = survey->header ?: TAKE(header);
	return 0;
}

static int compare_files(const void *a, const void *b)
{
	const struct summary_file *first = a, *second = b;

	return COMPARE(first->extent.start, second->extent.start)
		       ?: COMPARE(second->extent.end, first->extent.end);
}

int summary_input_sort(struct summary_input *input)
{
	struct survey state = {input->files};
	const struct summary_file *last = NULL;
	int r = 0;

	for (; state.file < input->files + input->n_files && r >= 0; state.file++)
		r = read_file(input, state.file, survey, &state);
	json_object_put(state.header);
	qsort(input->files, input->n_files, sizeof(*input->files), compare_files);
	for (struct summary_file *at = input->files; at < input->files + input->n_files && r >= 0;
	     at++) {
		if (!last || at->extent.start + CLOCK_TOLERANCE >= last->extent.end)
			last = at;
		else if (summary_is_within(&at->extent, &last->extent))
			at->is_passed_over = true;
		else
			r = log_error(EINVAL,
				      "%s and %s share part of their time, and a summary cannot be "
				      "divided.",
				      last->path, at->path);
	}
	return r;
}

static int note_reach(struct summary_input *input, struct encoded_summary encoded, void *userdata)
{
	struct summary_reach *reach = &input->reach;

	if (!reach->first.end || encoded.extent.start < reach->first.start)
		reach->first = encoded.extent;
	if (encoded.extent.end > reach->last.end)
		reach->last = encoded.extent;
	return 0;
}

int summary_input_choose(struct summary_input *input, uint64_t before)
{
	struct summary_extent first;
	int r = 0;

	input->before = before;
	for (input->first = 0; input->first < input->n_files; input->first++)
		if ((r = read_file(input, &input->files[input->first], note_reach, NULL)) < 0 ||
		    input->reach.first.end)
			break;
	first = input->reach.first;
	input->reach.first.end = 0;
	for (input->count = input->n_files; r >= 0 && input->count > input->first + 1;
	     input->count--)
		if ((r = read_file(input, &input->files[input->count - 1], note_reach, NULL)) < 0 ||
		    input->reach.first.end)
			break;
	input->reach.first = first;
	return r < 0 ? r : first.end != 0;
}

struct summary_reach summary_input_reach(const struct summary_input *input)
{
	struct summary_reach reach = input->reach;

	reach.first.start -= input->correction;
	reach.first.end -= input->correction;
	reach.last.start -= input->correction;
	reach.last.end -= input->correction;
	return reach;
}

bool summary_input_is_corrupt(const struct summary_input *input)
{
	return input->is_corrupt;
}

/* Puts it under the manifest's name, and on one clock. */
static int make_member(const struct summary_input *input, struct summary *summary)
{
	json_object *header = member_header(&input->member, summary->header);

	if (!header)
		return -ENOMEM;
	json_object_put(summary->header);
	summary->header = header;
	summary->extent.start -= input->correction;
	summary->extent.end -= input->correction;
	summary->overview.wall_start -= input->correction;
	for (size_t i = 0; i < summary->n_stalls; i++)
		summary->stalls[i].wall_start -= input->correction;
	for (size_t i = 0; i < summary->n_waits; i++)
		summary->waits[i].wall_start -= input->correction;
	for (size_t i = 0; i < summary->n_marks; i++)
		summary->marks[i].wall_time -= input->correction;
	return 0;
}

static int pass_on(const struct summary_input *input, struct pass *pass)
{
	CLEANUP(summary_free) struct summary *sum = TAKE(pass->sum);
	bool needs_trim = pass->n_added > 1;

	pass->n_added = 0;
	if (!sum)
		return 0;
	if ((needs_trim &&
	     summary_trim(sum, pass->reading->whole ? &stored_limits : &read_limits) < 0) ||
	    (input->member.host && make_member(input, sum) < 0))
		return log_no_memory();
	return pass->reading->on_summary(pass->reading->userdata, &sum);
}

static int add(struct summary_input *input, struct encoded_summary encoded, void *userdata)
{
	struct pass *pass = userdata;
	const struct summary_filter filter = {pass->reading->selector, input->since, input->until};
	uint64_t reached = pass->last.end ?: input->since;
	int r;

	if (summary_is_within(&encoded.extent, &pass->last))
		return 0;
	if (reached > 0 && encoded.extent.start > reached + CLOCK_TOLERANCE)
		coverage_add_hole(&pass->coverage,
				  (struct hole){reached, encoded.extent.start, LOSS_UNRECORDED});
	pass->last = encoded.extent;
	pass->sum = pass->sum ?: summary_new();
	r = pass->sum
		    ? summary_add_encoded(pass->sum, encoded, pass->reading->whole ? NULL : &filter)
		    : -ENOMEM;
	r = r ?: summary_trim_if_large(pass->sum, &read_limits);
	if (r < 0)
		return r == -ENOMEM ? log_no_memory() : r;
	return ++pass->n_added == pass->piece_size ? pass_on(input, pass) : 0;
}

static void warn_of_excess(const struct summary_input *input)
{
	uint64_t start = input->reach.first.start, end = input->reach.last.end;
	uint64_t early = input->since - MIN(input->since, start),
		 late = end - MIN(end, input->until);
	char edges[2 * sizeof(struct short_text) + sizeof(" from  up to ")] = "";
	int size = 0;

	if (early + late <= MAX(CLOCK_TOLERANCE, (end - start) / NOTABLE_EXCESS))
		return;
	if (early > CLOCK_TOLERANCE)
		size = snprintf(edges, sizeof(edges), " from %s", format_local_time(start).text);
	if (late > CLOCK_TOLERANCE)
		snprintf(edges + size, sizeof(edges) - size, " up to %s",
			 format_local_time(end).text);
	log_warning(0,
		    "A summary cannot be divided, so the figures include all%s. The stalls from %s "
		    "on, and the worst waits, are those of the window.",
		    edges, format_duration(NOTABLE_STALL).text);
}

int summary_input_read(struct summary_input *input, const struct summary_reading *reading)
{
	size_t count = input->count - input->first;
	struct pass pass = {reading, .piece_size = reading->pieces == 1 ? SIZE_MAX
						   : reading->pieces
							   ? howmany(count, reading->pieces)
							   : 1};
	int r = 0;

	for (size_t i = 0; i < count && r == 0; i++)
		r = read_file(input,
			      &input->files[reading->newest_first ? input->count - 1 - i
								  : input->first + i],
			      add, &pass);
	r = r ?: pass_on(input, &pass);
	summary_free(pass.sum);
	/* Of a fleet's hosts, the manifest says what is missing. */
	if (r >= 0 && !input->has_warned && !reading->newest_first && !reading->whole &&
	    input->member.number <= 1) {
		if (!input->member.host)
			warn_of_holes(&pass.coverage, 0);
		warn_of_excess(input);
	}
	input->has_warned = true;
	return r;
}

void summary_input_free(struct summary_input *input)
{
	if (!input)
		return;
	for (size_t i = 0; i < input->n_files; i++) {
		close_fd(input->files[i].fd);
		free(input->files[i].path);
	}
	free(input->files);
	bytes_done(&input->data);
	free(input);
}
