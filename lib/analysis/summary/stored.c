/* SPDX-License-Identifier: MIT */

#include "analysis/summary/stored.h"

static int compare_files(const void *a, const void *b)
{
	const struct stored_file *first = a, *second = b;

	return COMPARE(first->sequence, second->sequence) ?: COMPARE(second->length, first->length);
}

int summaries_list(int directory_fd, struct stored_file **ret, size_t *ret_count)
{
	size_t count = 0;
	int r = directory_list(directory_fd, ANY_SUMMARIES, ret, &count);

	if (r < 0)
		return r;
	*ret_count = 0;
	for (size_t i = 0; i < count; i++)
		if ((*ret)[i].finished)
			(*ret)[(*ret_count)++] = (*ret)[i];
	if (*ret_count > 1)
		qsort(*ret, *ret_count, sizeof(**ret), compare_files);
	return 0;
}

int summary_file_read(int fd, struct bytes *data)
{
	CLEANUP(decompressor_free) struct decompressor *input = NULL;
	char buffer[64 * KIB];
	ssize_t n = decompressor_new(read_from_fd, &fd, &input);

	data->size = 0;
	while (n >= 0 && (n = decompressor_read(input, buffer, sizeof(buffer))) > 0)
		n = data->size < MAX_SUMMARY_SIZE ? bytes_write(data, buffer, n) : ERROR_EXPANSION;
	return n < 0 ? (int)n : data->size > 0 ? 0 : ERROR_CUT_OFF;
}

int summary_file_write(struct summary *summary, write_fn write, void *userdata)
{
	CLEANUP(compressor_free) struct compressor *compressor = NULL;
	CLEANUP(bytes_done) struct bytes data = {};
	int r = summary_encode(summary, &data)
			?: compressor_new(stored_formats[STORED_SUMMARY].compression, write,
					  userdata, &compressor);

	return r ?: compressor_write(compressor, data.data, data.size) ?: compressor_finish(compressor);
}
