/* SPDX-License-Identifier: MIT */

#include <ftw.h>
#include <libgen.h>
#include <limits.h>
#include <malloc.h>
#include <stdarg.h>
#include <stdint.h>

#include "tests/unit/unit.h"

static Suite *suite;
static char scratch_root[] = "/tmp/tracerd-unit-XXXXXX";

void register_test(const char *file, const TTest *test)
{
	static const char *current_file;
	static TCase *current;

	if (!suite)
		suite = suite_create("tracerd");
	if (!current || strcmp(file, current_file) != 0) {
		current_file = file;
		current = tcase_create(strrchr(file, '/') + 1);
		tcase_set_timeout(current, 120);
		suite_add_tcase(suite, current);
	}
	tcase_add_test(current, test);
}

int buffer_write(void *userdata, const void *data, size_t size)
{
	struct buffer *buffer = userdata;
	size_t needed = buffer->size + size + 1;
	char *grown = buffer->data && malloc_usable_size(buffer->data) >= needed
			      ? buffer->data
			      : realloc(buffer->data, 2 * needed);

	if (!grown)
		return -ENOMEM;
	memcpy(grown + buffer->size, data, size);
	buffer->data = grown;
	buffer->size += size;
	buffer->data[buffer->size] = '\0';
	return 0;
}

ssize_t buffer_read(void *userdata, void *data, size_t size)
{
	struct buffer *buffer = userdata;

	size = MIN(MIN(size, buffer->size - buffer->read), buffer->max_read ?: SIZE_MAX);
	if (size > 0)
		memcpy(data, buffer->data + buffer->read, size);
	buffer->read += size;
	return (ssize_t)size;
}

unsigned random_below(unsigned limit)
{
	static unsigned short seed[3] = {1, 2, 3};

	return nrand48(seed) % limit;
}

const char *scratch_directory(void)
{
	static char path[sizeof(scratch_root) + 16];

	snprintf(path, sizeof(path), "%s/%d", scratch_root, getpid());
	ck_ok(make_directories(path, 0700));
	return path;
}

void make_file(const char *text, const char *relative_path_format, ...)
{
	char path[PATH_MAX], copy[PATH_MAX];
	int length = snprintf(path, sizeof(path), "%s/", scratch_directory());
	CLEANUP(fclose) FILE *file = NULL;
	va_list arguments;

	va_start(arguments, relative_path_format);
	vsnprintf(path + length, sizeof(path) - length, relative_path_format, arguments);
	va_end(arguments);
	memcpy(copy, path, sizeof(path));
	ck_ok(make_directories(dirname(copy), 0700));
	file = fopen(path, "we");
	ck_assert_ptr_nonnull(file);
	fputs(text, file);
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *walk)
{
	return remove(path);
}

int main(void)
{
	SRunner *runner = srunner_create(suite);
	int failed;

	if (!mkdtemp(scratch_root))
		return EXIT_FAILURE;
	srunner_run_all(runner, CK_ENV);
	failed = srunner_ntests_failed(runner);
	srunner_free(runner);
	nftw(scratch_root, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
	return failed > 0 ? EXIT_FAILURE : EXIT_SUCCESS;
}
