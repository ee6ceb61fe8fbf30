/* SPDX-License-Identifier: MIT */

#include "base/decompressor.h"
#include "base/id-table.h"
#include "base/text.h"
#include "tests/unit/unit.h"

#define REPLACEMENT "\xef\xbf\xbd"

TEST(bytes_that_are_not_utf8_are_replaced)
{
	static const char *const cases[][2] = {
		{"a\xc3\xa9\xe2\x82\xac\xf0\x9f\x98\x80", "a\xc3\xa9\xe2\x82\xac\xf0\x9f\x98\x80"},
		{"cut\xe2\x82", "cut" REPLACEMENT REPLACEMENT},
		{"\xc0\xaf", REPLACEMENT REPLACEMENT},
		{"\xed\xa0\x80", REPLACEMENT REPLACEMENT REPLACEMENT},
		{"\xf4\x90\x80\x80", REPLACEMENT REPLACEMENT REPLACEMENT REPLACEMENT},
	};

	for (size_t i = 0; i < ELEMENTS(cases); i++) {
		CLEANUP(free) char *repaired = utf8_dup(cases[i][0], strlen(cases[i][0]));

		ck_assert_str_eq(repaired, cases[i][1]);
	}
}

TEST(control_characters_never_reach_a_terminal)
{
	char text[128] = "";
	FILE *out = fmemopen(text, sizeof(text), "w");

	print_quoted(out, "\033[1m\"\\\n\xc2\x9b\xff\xc3\xa9");
	fclose(out);
	ck_assert_str_eq(text, "\"\\x1b[1m\\\"\\\\\\n\\xc2\\x9b\\xff\xc3\xa9\"");
}

struct entry {
	uint32_t id, value;
};

static void compare_with_an_array(struct id_table table, uint32_t n_ids)
{
	CLEANUP(free) uint32_t *model = calloc(n_ids, sizeof(*model));
	uint32_t largest = 0, count = 0;
	struct entry *entry;

	/* It fills up in the first half, and empties in the second. */
	for (uint32_t step = 1; step <= 600000; step++) {
		uint32_t id = 1 + random_below(n_ids - 1);

		entry = id_table_find(&table, id * 64);
		if ((entry ? entry->value : 0) != model[id])
			ck_abort_msg("id %u at step %u", id, step);
		if (random_below(100) < (step < 300000 ? 80U : 2U)) {
			entry = id_table_ensure(&table, id * 64);
			model[id] = entry->value = step;
		} else if (entry) {
			id_table_remove(&table, entry);
			model[id] = 0;
		}
		largest = MAX(largest, table.capacity);
	}
	ID_TABLE_FOREACH(entry, &table)
		count += model[entry->id / 64] == entry->value;
	ck_assert_uint_eq(count, table.count);
	ck_assert_uint_lt(table.capacity, largest);
	id_table_clear(&table);
}

TEST(the_id_table_agrees_with_an_array)
{
	compare_with_an_array(ID_TABLE(struct entry), 40000);
	compare_with_an_array(SMALL_ID_TABLE(struct entry), 200);
}

TEST(a_table_copied_entry_by_entry_has_no_long_runs)
{
	struct id_table from = ID_TABLE(uint32_t), to = ID_TABLE(uint32_t);
	uint32_t *id, run = 0, longest = 0;

	for (uint32_t i = 1; i <= 100000; i++)
		id_table_ensure(&from, i);
	ID_TABLE_FOREACH(id, &from)
		if (to.count < 10000)
			id_table_ensure(&to, *id);
	for (uint32_t i = 0; i < to.capacity; i++) {
		run = *id_table_at(&to, i) ? run + 1 : 0;
		longest = MAX(longest, run);
	}
	ck_assert_uint_lt(longest, 200);
	id_table_clear(&from);
	id_table_clear(&to);
}

static int unpack(struct buffer *packed, struct buffer *plain)
{
	CLEANUP(decompressor_free) struct decompressor *decompressor = NULL;
	char chunk[1000];
	ssize_t n;

	packed->read = plain->size = 0;
	ck_ok(decompressor_new(buffer_read, packed, &decompressor));
	while ((n = decompressor_read(decompressor, chunk, sizeof(chunk))) > 0)
		buffer_write(plain, chunk, n);
	return (int)n;
}

static void check_compression(enum compression compression)
{
	CLEANUP(buffer_done) struct buffer packed = {.max_read = 777}, plain = {};
	static char data[400000];
	const size_t half = sizeof(data) / 2;
	size_t flushed = 0;

	for (size_t i = 0; i < sizeof(data); i++)
		data[i] = (char)random_below(40);
	/* Two streams in a row, as from cat. */
	for (size_t start = 0; start < sizeof(data); start += half) {
		CLEANUP(compressor_free) struct compressor *compressor = NULL;

		ck_ok(compressor_new(compression, buffer_write, &packed, &compressor));
		ck_ok(compressor_write(compressor, data + start, 1000));
		ck_ok(compressor_flush(compressor));
		flushed = packed.size;
		ck_ok(compressor_write(compressor, data + start + 1000, half - 1000));
		ck_ok(compressor_finish(compressor));
	}
	ck_assert_int_eq(unpack(&packed, &plain), 0);
	ck_assert(plain.size == sizeof(data) && memcmp(plain.data, data, sizeof(data)) == 0);
	if (compression == COMPRESSION_NONE)
		return;

	packed.data[packed.size - 2] ^= 1;
	ck_assert_int_eq(unpack(&packed, &plain), ERROR_CORRUPT);
	packed.size = flushed;
	ck_assert_int_eq(unpack(&packed, &plain), ERROR_CUT_OFF);
	ck_assert_uint_eq(plain.size, half + 1000);
}

TEST(streams_survive_compression_and_report_damage)
{
	check_compression(COMPRESSION_NONE);
	check_compression(COMPRESSION_ZSTD);
	check_compression(COMPRESSION_GZIP);
}

TEST(frames_from_several_threads_come_out_in_order)
{
	CLEANUP(buffer_done) struct buffer packed = {}, plain = {};
	CLEANUP(compressor_free) struct compressor *compressor = NULL;
	static char data[60 * ZSTD_FRAME_SIZE];
	struct frame_pool *pool = NULL;
	size_t most_waiting = 0;

	for (size_t i = 0; i < sizeof(data); i++)
		data[i] = (char)random_below(1 + i / ZSTD_FRAME_SIZE % 7 * 30);
	ck_ok(frame_pool_new(3, &pool));
	ck_ok(compressor_new(COMPRESSION_ZSTD, buffer_write, &packed, &compressor));
	for (size_t done = 0, turn = 0, size; done < sizeof(data); done += size) {
		size = random_below(12 * ZSTD_FRAME_SIZE);
		size = MIN(size, sizeof(data) - done);
		compressor_use_pool(compressor, ++turn % 3 ? pool : NULL);
		ck_ok(compressor_write(compressor, data + done, size));
		most_waiting = MAX(most_waiting, compressor_backlog(compressor));
		ck_ok(compressor_flush(compressor));
		unpack(&packed, &plain);
		ck_assert_uint_eq(plain.size, done + size);
	}
	ck_ok(compressor_finish(compressor));
	compressor_free(TAKE(compressor));
	frame_pool_free(pool);
	ck_assert_uint_gt(most_waiting, 0);
	ck_assert_int_eq(unpack(&packed, &plain), 0);
	ck_assert(plain.size == sizeof(data) && memcmp(plain.data, data, sizeof(data)) == 0);
}
