/* SPDX-License-Identifier: MIT */

/* Stacks as text, the kernel's frames, and perf maps. */

#include <sys/mman.h>

#include "base/io.h"
#include "daemon/capture/kernel-stacks.h"
#include "symbols/perf-map.h"
#include "tests/unit/unit.h"

TEST(a_stack_is_pairs_of_names_in_utf8)
{
	static const struct {
		const char *text;
		size_t size;
	} bad[] = {{"f\0m", 3}, {"f\0", 2}, {"\0m\0", 3}, {"\xff\0m\0", 4}};
	struct stack *stack;

	for (size_t i = 0; i < ELEMENTS(bad); i++)
		ck_assert_int_eq(stack_new(bad[i].text, bad[i].size, &stack), ERROR_CORRUPT);
}

static struct stack *stack_of(size_t depth, const char *function)
{
	CLEANUP(bytes_done) struct bytes text = {};
	struct stack *stack;

	while (depth-- > 0 && stack_text_add(&text, function, "m"))
		;
	ck_ok(stack_new(text.data, text.size, &stack));
	return stack;
}

TEST(a_stack_that_grows_too_large_loses_its_outermost_frames_and_says_so)
{
	char long_name[2000] = {};
	struct frame_name frames[MAX_STACK_FRAMES];

	memset(long_name, 'x', sizeof(long_name) - 1);
	for (int i = 0; i < 2; i++) {
		CLEANUP(stack_unref) struct stack *inner = stack_of(3, long_name);
		CLEANUP(stack_unref)
		struct stack *outer = stack_of(MAX_STACK_FRAMES, i ? long_name : "f");
		CLEANUP(stack_unref) struct stack *whole = stack_join(inner, outer);

		ck_assert_str_eq(frames[stack_frames(whole, frames) - 1].function,
				 INCOMPLETE_FUNCTION);
		ck_assert_mem_eq(whole->text, inner->text, inner->size);
	}
}

static const char *name_by_table(void *userdata, uint64_t address)
{
	static const char *const names[] = {"bpf_trace_run1+0x1/0x2",
					    "asm_sysvec_apic_timer_interrupt+0x1/0x2",
					    "ext4_sync_file+0x1/0x2 [ext4]", "0xffffffffc0001000"};

	return names[address / 16 - 1];
}

TEST(a_sample_loses_the_tick_and_no_frame_shows_an_address)
{
	static const char expected[] = "ext4_sync_file\0[kernel]\0[unknown]\0[kernel]";
	struct stack_note note = {.note.flags = STACK_NOTE_RUNNING, .addresses = {16, 32, 48, 64}};
	struct kernel_stacks stacks = {name_by_table};
	CLEANUP(stack_unref)
	struct stack *sample = kernel_stack_from_note(&stacks, &note), *lost = NULL;

	ck_assert_uint_eq(sample->size, sizeof(expected));
	ck_assert_mem_eq(sample->text, expected, sizeof(expected));
	/* Without the interrupt's entry, nothing says which frames are the thread's. */
	note.addresses[1] = 48;
	lost = kernel_stack_from_note(&stacks, &note);
	ck_assert_uint_eq(lost->n_frames, 0);
	kernel_stacks_forget(&stacks);
}

static void append(struct perf_map *map, int fd, const char *text)
{
	ck_ok(write_all(fd, text, strlen(text)));
	perf_map_update(map, fd);
}

TEST(a_perf_map_is_followed_as_it_grows_and_is_written_anew)
{
	CLEANUP(close) int fd = memfd_create("map", MFD_CLOEXEC);
	struct perf_map map = {};

	append(&map, fd, "1000 100 JS:~first a.js:1\nnonsense\n0x2000 0x10 second\r\n3000 10 thi");
	ck_assert_pstr_eq(perf_map_find(&map, 0x10ff), "JS:~first a.js:1");
	ck_assert_pstr_eq(perf_map_find(&map, 0x2000), "second");
	ck_assert(!perf_map_find(&map, 0x1100) && !perf_map_find(&map, 0x3000));

	append(&map, fd, "rd\n1080 10 over the first\n");
	ck_assert_pstr_eq(perf_map_find(&map, 0x3000), "third");
	ck_assert_pstr_eq(perf_map_find(&map, 0x1080), "over the first");
	ck_assert(!perf_map_find(&map, 0x1000));

	ck_assert(ftruncate(fd, 0) == 0 && lseek(fd, 0, SEEK_SET) == 0);
	append(&map, fd, "4000 10 anew\n");
	ck_assert(perf_map_find(&map, 0x4000) && !perf_map_find(&map, 0x2000));
	perf_map_done(&map);
}
