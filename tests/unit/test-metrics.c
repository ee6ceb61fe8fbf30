/* SPDX-License-Identifier: MIT */

#include "base/clock.h"
#include "daemon/metrics/exposition.h"
#include "tests/unit/unit.h"

#define LIMIT 3

struct run {
	struct series_set set;
	uint64_t time, total;
};

static void add_thread(struct analysis *analysis, uint64_t time, uint32_t tid, const char *path)
{
	CLEANUP(cgroup_info_unref)
	struct cgroup_info *cgroup = cgroup_info_new(tid, path, strlen(path), NULL);
	CLEANUP(thread_info_unref)
	struct thread_info *thread =
		thread_info_new(&(struct thread_identity){tid, tid, .cgroup = cgroup}, "t", "t");

	ck_ok(analysis_write(analysis, &(struct event){time, EVENT_THREAD, .thread = thread}, 1));
}

/* A minute passes in which a thread of each cgroup waits once, for so many milliseconds. */
static void pass_minute(struct run *run, size_t count, const char *const *paths,
			const unsigned *waits)
{
	CLEANUP(report_free) struct report *report = NULL;
	uint64_t time = run->time += NS_PER_MINUTE;

	ck_ok(report_new(&(struct report_options){.without_threads = true}, &report));
	for (uint32_t tid = 1; tid <= count; tid++) {
		uint64_t start = time + 1, end = start + waits[tid - 1] * NS_PER_MS;
		const struct event events[] = {
			{start, EVENT_WAKEUP, .wakeup = {tid}},
			{end, EVENT_SWITCH, .change = {0, tid}},
			{end + 1, EVENT_SWITCH, .change = {tid, 0, .prev_state = THREAD_SLEEPING}},
		};

		add_thread(report_analysis(report), time, tid, paths[tid - 1]);
		ck_ok(analysis_write(report_analysis(report), events, ELEMENTS(events)));
		run->total += end - start;
		time = end + 1;
	}
	ck_ok(report_checkpoint(report));
	ck_ok(series_set_add(&run->set, report, LIMIT, run->time));
}

static const char *members(const struct run *run)
{
	static char text[256];

	*text = '\0';
	for (size_t i = 0; i < run->set.count; i++)
		snprintf(strchr(text, '\0'), 64, "%s", run->set.list[i].path);
	return text;
}

TEST(the_cgroups_that_wait_most_get_series_and_the_rest_share_one)
{
	const char *const paths[] = {"/a", "/b", "/c", "/d", "/e"};
	struct run run = {};

	pass_minute(&run, 5, paths, (unsigned[]){2, 50, 20, 40, 4});
	ck_assert_str_eq(members(&run), "/b/c/d");
	ck_assert_uint_eq(run.set.others.wait_time, 6 * NS_PER_MS);
	ck_assert_uint_eq(series_peak(&run.set.others).length, 4 * NS_PER_MS);

	/* However much another waits, it has to let the first ones have their ten minutes. */
	for (int minute = 0; minute < 9; minute++)
		pass_minute(&run, 5, paths, (unsigned[]){900, 50, 1, 40, 4});
	ck_assert_str_eq(members(&run), "/b/c/d");
	ck_assert_uint_eq(run.set.others.wait_time + run.set.list[0].wait_time +
				  run.set.list[1].wait_time + run.set.list[2].wait_time,
			  run.total);
	ck_assert_uint_eq(series_peak(&run.set.list[1]).length, NS_PER_MS);
	pass_minute(&run, 5, paths, (unsigned[]){900, 50, 1, 40, 4});
	ck_assert_str_eq(members(&run), "/a/b/d");

	for (int minute = 0; minute < 11; minute++)
		pass_minute(&run, 1, paths, (unsigned[]){1});
	ck_assert_str_eq(members(&run), "/a");
	series_set_done(&run.set);
}

TEST(cgroups_that_come_and_go_make_few_series)
{
	struct run run = {};
	unsigned made = 0;

	for (unsigned minute = 0; minute < 120; minute++) {
		char path[32];

		snprintf(path, sizeof(path), "/job-%u", minute);
		pass_minute(&run, 1, (const char *[]){path}, (unsigned[]){100 + minute});
		ck_assert_uint_le(run.set.count, LIMIT);
		for (size_t i = 0; i < run.set.count; i++)
			made += run.set.list[i].began == run.time;
	}
	ck_assert_uint_le(made, LIMIT * 120 / 10);
	ck_assert_uint_gt(made, LIMIT);
	series_set_done(&run.set);
}

TEST(labels_are_escaped_and_buckets_are_cumulative)
{
	CLEANUP(free) char *text = NULL;
	struct run run = {};
	size_t size;
	FILE *out = open_memstream(&text, &size);

	pass_minute(&run, 1, (const char *[]){"/a\"\\\n\xff"}, (unsigned[]){20});
	exposition_print(NULL, &(struct host_figures){}, &run.set, out);
	fclose(out);
	ck_assert_ptr_nonnull(strstr(text, "_sum{cgroup=\"/a\\\"\\\\\\n\xef\xbf\xbd\",name="));
	ck_assert_ptr_nonnull(strstr(text, "\xbd\"} 0.020000000\n"));
	ck_assert_ptr_nonnull(strstr(text, "\xbd\",le=\"0.01\"} 0\n"));
	ck_assert_ptr_nonnull(strstr(text, "\xbd\",le=\"0.03\"} 1\n"));
	ck_assert_ptr_nonnull(strstr(text, "\xbd\",le=\"1\"} 1\n"));
	series_set_done(&run.set);
}
