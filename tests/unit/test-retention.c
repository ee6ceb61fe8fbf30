/* SPDX-License-Identifier: MIT */

/* Which of the rotating files are deleted, and when. */

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/statvfs.h>

#include "base/units.h"
#include "daemon/storage/retention.h"
#include "tests/unit/unit.h"

#define FILE_SIZE (100 * KIB)
#define N_FILES 10

static struct retention *retention;
static uint64_t free_space = GIB;
static int directory;

/* The disk has that much free, and more for each of our files that has gone. */
int __wrap_fstatvfs(int fd, struct statvfs *ret);

static const char *name_of(uint64_t sequence)
{
	static struct stored_name name;

	name = stored_name_for(&(struct stored_file){.sequence = sequence, .finished = true});
	return name.text;
}

/* Such as "3456789": the last digits of the numbers that are still there. */
static const char *kept(void)
{
	static char text[N_FILES + 1];
	char *end = text;

	for (uint64_t i = 0; i < N_FILES; i++)
		if (faccessat(directory, name_of(10 + i), F_OK, 0) == 0)
			*end++ = (char)('0' + i);
	*end = '\0';
	return text;
}

int __wrap_fstatvfs(int fd, struct statvfs *ret)
{
	*ret = (struct statvfs){.f_frsize = 1,
				.f_blocks = 10 * GIB,
				.f_bavail = free_space + (N_FILES - strlen(kept())) * FILE_SIZE};
	return 0;
}

/* Ten files, which ended so far apart. The newest has just ended. */
static void start(struct disk_limits limits, uint64_t apart)
{
	directory = open(scratch_directory(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	make_file("not ours", "notes.txt");
	for (uint64_t i = 0; i < N_FILES; i++) {
		CLEANUP(close)
		int fd = openat(directory, name_of(10 + i), O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
		struct timespec end = {
			(time_t)((wall_time() - (N_FILES - 1 - i) * apart) / NS_PER_SEC)};

		ck_ok(ftruncate(fd, FILE_SIZE) ?: futimens(fd, (struct timespec[]){end, end}));
	}
	ck_ok(retention_new(directory, &retention));
	ck_ok(retention_set_limits(retention, &limits) ?: retention_scan(retention, 0));
}

TEST(the_oldest_files_make_room_within_max_disk_and_no_more_than_it_takes)
{
	/* The directory itself takes a few blocks. */
	start((struct disk_limits){10 * FILE_SIZE + 50 * KIB, 0, NS_PER_DAY}, NS_PER_MINUTE);
	ck_ok(retention_make_room(retention, 0, 4 * KIB));
	ck_assert_str_eq(kept(), "0123456789");
	ck_ok(retention_make_room(retention, 4 * KIB, 3 * FILE_SIZE));
	ck_assert_str_eq(kept(), "3456789");
	ck_assert_uint_eq(retention_usage(retention, 3 * FILE_SIZE).bytes, 10 * FILE_SIZE);

	ck_assert_int_eq(retention_make_room(retention, 0, 11 * FILE_SIZE), ERROR_OVER_MAX_DISK);
	ck_assert_str_eq(kept(), "3456789");
	ck_ok(faccessat(directory, "notes.txt", F_OK, 0));
}

TEST(files_past_max_age_are_deleted)
{
	start((struct disk_limits){GIB, 0, 210 * NS_PER_MINUTE}, NS_PER_HOUR);
	retention_expire(retention);
	ck_assert_str_eq(kept(), "6789");
	ck_assert_uint_eq(retention_last_sequence(retention), 19);
}

TEST(keep_free_takes_a_few_recent_files_but_never_most_of_them)
{
	start((struct disk_limits){GIB, 10 * MIB, NS_PER_DAY}, NS_PER_MINUTE);
	free_space = 10 * MIB - 7 * FILE_SIZE;
	ck_assert_int_eq(retention_make_room(retention, 0, 4 * KIB), -ENOSPC);
	ck_assert_str_eq(kept(), "0123456789");

	free_space = 10 * MIB - 2 * FILE_SIZE;
	ck_ok(retention_make_room(retention, 0, 4 * KIB));
	ck_assert_str_eq(kept(), "3456789");
	ck_assert(retention_usage(retention, 0).low_on_space);
}

TEST(keep_free_may_take_most_files_if_they_are_old)
{
	start((struct disk_limits){GIB, 10 * MIB, NS_PER_DAY}, NS_PER_HOUR);
	free_space = 10 * MIB - 7 * FILE_SIZE;
	ck_ok(retention_make_room(retention, 0, 4 * KIB));
	ck_assert_str_eq(kept(), "89");
}

TEST(automatic_limits_follow_the_disk_and_triggers_get_a_fifth)
{
	struct disk_usage usage;

	free_space = 5 * GIB;
	start((struct disk_limits){AUTOMATIC, AUTOMATIC, NS_PER_DAY, AUTOMATIC, 1}, NS_PER_MINUTE);
	usage = retention_usage(retention, 0);
	ck_assert(usage.max_disk == GIB && usage.keep_free == 512 * MIB);
	ck_assert(usage.incident_disk == GIB / 5 && usage.capacity == GIB - GIB / 5);
}

TEST(a_copy_for_repair_never_costs_the_file_itself)
{
	const struct stored_file file = {.sequence = 12, .size = FILE_SIZE};

	start((struct disk_limits){10 * FILE_SIZE + 50 * KIB, 0, NS_PER_DAY}, NS_PER_MINUTE);
	ck_assert_int_eq(
		retention_make_room_for_copy(
			retention, &(struct stored_file){.sequence = 10, .size = FILE_SIZE}),
		ERROR_OVER_MAX_DISK);
	ck_ok(retention_make_room_for_copy(retention, &file));
	ck_assert_str_eq(kept(), "123456789");
}
