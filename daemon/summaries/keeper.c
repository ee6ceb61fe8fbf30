/* SPDX-License-Identifier: MIT */

#include "daemon/summaries/keeper.h"

#include <limits.h>
#include <string.h>

#include "base/log.h"

#define NEVER UINT64_MAX

/* From that age, all within a stretch of that length become one. Each divides the next. */
static const struct tier {
	uint64_t length, age;
} tiers[] = {
	{NS_PER_MINUTE, NS_PER_HOUR},  {10 * NS_PER_MINUTE, NS_PER_DAY},
	{NS_PER_HOUR, 8 * NS_PER_DAY}, {6 * NS_PER_HOUR, NEVER},
	{NS_PER_DAY, NEVER},
};

#define N_TIERS ELEMENTS(tiers)

struct group {
	struct stored_file *files;
	size_t count;
};

static int directory_fd(const struct keeper *keeper)
{
	return trace_directory_directory_fd(keeper->directory);
}

/* Its events, or the summaries that it was to replace, are still there. */
static void remove_unfinished(struct keeper *keeper)
{
	CLEANUP(free) struct stored_file *files = NULL;
	size_t count = 0, n_unfinished = 0;

	directory_list(directory_fd(keeper), OWN_FILES, &files, &count);
	for (size_t i = 0; i < count; i++)
		if (!files[i].finished)
			files[n_unfinished++] = files[i];
	trace_directory_remove(keeper->directory, files, n_unfinished);
}

int keeper_open(struct keeper *keeper, const char *parent, const struct disk_limits *limits)
{
	char path[PATH_MAX + sizeof(SUMMARY_DIRECTORY)];
	int r;

	snprintf(path, sizeof(path), "%s/" SUMMARY_DIRECTORY, parent);
	if (keeper->directory && path_names_fd(path, directory_fd(keeper)))
		return trace_directory_set_limits(keeper->directory, limits);
	keeper_close(keeper);
	r = trace_directory_new(path, limits, &keeper->directory);
	if (r >= 0)
		remove_unfinished(keeper);
	return r;
}

void keeper_close(struct keeper *keeper)
{
	trace_directory_free(TAKE(keeper->directory));
	id_table_clear(&keeper->unreadable);
	keeper->unreadable = ID_TABLE(uint32_t);
}

static int finish_file(struct keeper *keeper, const struct summary *summary,
		       const struct bytes *file)
{
	return trace_directory_write(keeper->directory, file->data, file->size)
		       ?: trace_directory_finish_file(keeper->directory,
						      summary->extent.end - summary->extent.start);
}

int keeper_store(struct keeper *keeper, struct summary *summary)
{
	CLEANUP(bytes_done) struct bytes file = {};
	int r = trace_directory_begin_file(keeper->directory, 0, 0, summary->extent.start,
					   STORED_SUMMARY);

	summary->extent.last_sequence = trace_directory_newest(keeper->directory)->sequence;
	r = r ?: summary_file_write(summary, bytes_write, &file) ?: finish_file(keeper, summary, &file);
	trace_directory_abandon_file(keeper->directory);
	return r;
}

static int add_file(const struct keeper *keeper, struct stored_file *file, struct summary *sum)
{
	CLEANUP(close) int fd = directory_open_file(directory_fd(keeper), file);
	CLEANUP(bytes_done) struct bytes data = {};
	int r = fd < 0 ? fd : summary_file_read(fd, &data);
	struct cursor cursor = cursor_over(&data);
	struct encoded_summary encoded;

	while (r >= 0 && (r = summary_next(&cursor, &encoded)) > 0)
		if (!summary_is_within(&encoded.extent, &sum->extent))
			r = summary_add_encoded(sum, encoded, NULL);
	return r ?: summary_trim_if_large(sum, &stored_limits);
}

static uint32_t id_of(const struct stored_file *file)
{
	return (uint32_t)file->sequence ?: 1;
}

/* The new file is there before the old ones go. Readers tell that it holds them. */
static int replace(struct keeper *keeper, struct group group, struct summary *sum)
{
	CLEANUP(bytes_done) struct bytes file = {};
	struct stored_file merged = {.sequence = group.files->sequence,
				     .start = sum->extent.start,
				     .modified = group.files[group.count - 1].modified,
				     .format = STORED_SUMMARY};
	size_t n_old = 0;
	int r = summary_trim(sum, &stored_limits) ?: summary_file_write(sum, bytes_write, &file);

	merged.size = file.size;
	merged.name = stored_name_for(&merged);
	r = r ?: trace_directory_begin_replacement(keeper->directory, &merged) ?: finish_file(keeper, sum, &file);
	trace_directory_abandon_file(keeper->directory);
	if (r < 0 || fsync(directory_fd(keeper)) < 0)
		return r ?: -errno;
	for (size_t i = 0; i < group.count; i++)
		if (strcmp(group.files[i].name.text,
			   trace_directory_newest(keeper->directory)->name.text) != 0)
			group.files[n_old++] = group.files[i];
	return trace_directory_remove(keeper->directory, group.files, n_old);
}

static int merge(struct keeper *keeper, struct group group)
{
	CLEANUP(summary_free) struct summary *sum = summary_new();

	if (!sum)
		return -ENOMEM;
	for (struct stored_file *file = group.files; file < group.files + group.count; file++) {
		int r = add_file(keeper, file, sum);

		if (r == -ENOMEM || (r < 0 && !id_table_ensure(&keeper->unreadable, id_of(file))))
			return -ENOMEM;
		if (r < 0) {
			log_warning(r, "Cannot read the summary %s: %m. It stays as it is.",
				    file->name.text);
			return 0;
		}
	}
	return replace(keeper, group, sum);
}

/* By its middle, since a name's times are rounded. */
static uint64_t stretch_of(const struct stored_file *file, const struct tier *tier)
{
	return (file->start + file->length / 2) / tier->length;
}

static bool fits(const struct keeper *keeper, const struct stored_file *file,
		 const struct tier *tier)
{
	return file->length <= tier->length + NAME_TOLERANCE &&
	       !id_table_find(&keeper->unreadable, id_of(file));
}

/* After the clock has been set back, the same times come again, and are kept apart. */
static bool follows(const struct stored_file *file, const struct stored_file *group)
{
	return file->start + NAME_TOLERANCE >= file[-1].start + file[-1].length ||
	       (file - 1 == group && file->sequence == group->sequence);
}

/* The oldest files that share a stretch of the tier, if that has ended by then. */
static struct group find_group(const struct keeper *keeper, struct group all,
			       const struct tier *tier, uint64_t ended_by)
{
	for (struct stored_file *first = all.files, *end; first < all.files + all.count;
	     first = end) {
		end = first + 1;
		if (!fits(keeper, first, tier) ||
		    (stretch_of(first, tier) + 1) * tier->length > ended_by)
			continue;
		while (end < all.files + all.count && fits(keeper, end, tier) &&
		       stretch_of(end, tier) == stretch_of(first, tier) && follows(end, first))
			end++;
		if (end - first > 1)
			return (struct group){first, end - first};
	}
	return (struct group){};
}

/* Those of the length that takes the most room go first. Days are not merged, but deleted. */
static struct group find_for_room(const struct keeper *keeper, struct group all)
{
	uint64_t bytes[N_TIERS + 1] = {};
	size_t largest = 0, tier;

	for (const struct stored_file *file = all.files; file < all.files + all.count; file++) {
		for (tier = 0;
		     tier < N_TIERS && file->length + NAME_TOLERANCE >= tiers[tier].length;)
			tier++;
		bytes[tier] += size_on_disk(file->size);
		largest = bytes[tier] > bytes[largest] ? tier : largest;
	}
	for (tier = largest; tier < N_TIERS; tier++) {
		struct group group = find_group(keeper, all, &tiers[tier], NEVER);

		if (group.count > 0)
			return group;
	}
	return (struct group){};
}

static struct group find_due(const struct keeper *keeper, struct group all, uint64_t now)
{
	struct group group = {};

	for (size_t tier = N_TIERS; tier-- > 0 && group.count == 0;)
		if (now > tiers[tier].age)
			group = find_group(keeper, all, &tiers[tier], now - tiers[tier].age);
	return group.count == 0 && keeper_is_crowded(keeper) ? find_for_room(keeper, all) : group;
}

bool keeper_is_crowded(const struct keeper *keeper)
{
	struct disk_usage usage = trace_directory_usage(keeper->directory);

	return usage.bytes > usage.max_disk - usage.max_disk / 4;
}

int keeper_coarsen(struct keeper *keeper, uint64_t now)
{
	int r = 0;

	while (r >= 0 && !(keeper->is_stopping && *keeper->is_stopping)) {
		CLEANUP(free) struct stored_file *files = NULL;
		struct group group = {};
		size_t count = 0;

		r = summaries_list(directory_fd(keeper), &files, &count);
		/* The newest stays, since the next one's number follows from its name. */
		if (count > 0)
			group = find_due(keeper, (struct group){files, count - 1}, now);
		if (group.count == 0)
			break;
		r = merge(keeper, group);
	}
	return r;
}

uint64_t keeper_newest_end(const struct keeper *keeper)
{
	CLEANUP(free) struct stored_file *files = NULL;
	CLEANUP(summary_free) struct summary *newest = summary_new();
	size_t count = 0;

	if (!newest || summaries_list(directory_fd(keeper), &files, &count) < 0 || count == 0)
		return 0;
	return add_file(keeper, &files[count - 1], newest) < 0 ? 0 : newest->extent.end;
}
