/* SPDX-License-Identifier: MIT */

/* Writes one of each kind of record that Perfetto has a place for, into every.fxt. */

#include <fxt.h>
#include <stdio.h>

#define EVENT(kind, time, thread, name, trailer) \
	&(struct fxt_event) \
	{ \
		kind, time, 10, thread, fxt_text("c"), fxt_text(name), trailer \
	}

int main(void)
{
	const struct fxt_argument all[] = {
		{FXT_ARGUMENT_INT32, fxt_text("i32"), .integer = -1},
		{FXT_ARGUMENT_UINT32, fxt_text("u32"), .number = 2},
		{FXT_ARGUMENT_INT64, fxt_text("i64"), .integer = -3},
		{FXT_ARGUMENT_UINT64, fxt_text("u64"), .number = 4},
		{FXT_ARGUMENT_DOUBLE, fxt_text("real"), .real = 5.5},
		{FXT_ARGUMENT_STRING, fxt_text("text"), .string = fxt_text("six")},
		{FXT_ARGUMENT_POINTER, fxt_text("pointer"), .number = 7},
		{FXT_ARGUMENT_KOID, fxt_text("koid"), .number = 8},
		{FXT_ARGUMENT_BOOL, fxt_text("bool"), .number = 1},
		{FXT_ARGUMENT_NULL, fxt_text("null")},
		{FXT_ARGUMENT_BLOB, fxt_text("blob"), .bytes = {"abc", 3}},
	};
	struct fxt_writer *w;
	char name[32];
	int r;

	if (fxt_writer_new_file("test", "every.fxt", &w) < 0)
		return 1;
	r = fxt_write_process_name(w, 10, "server");
	r |= fxt_write_thread_name(w, 10, 11, "first");
	r |= fxt_write_thread_name(w, 10, 12, "second");
	r |= fxt_write_wakeup(w, &(struct fxt_wakeup){50, 11, 3}, NULL, 0);
	r |= fxt_write_switch(w, &(struct fxt_switch){60, 12, 11, 3, FXT_THREAD_BLOCKED}, NULL, 0);
	r |= fxt_write_switch(w, &(struct fxt_switch){90, 11, 12, 3, FXT_THREAD_BLOCKED}, NULL, 0);
	r |= fxt_write_event(w, EVENT(FXT_EVENT_BEGIN, 100, 11, "outer", 0), all, 11);
	r |= fxt_write_event(w, EVENT(FXT_EVENT_FLOW_BEGIN, 110, 11, "flow", 7), NULL, 0);
	r |= fxt_write_event(w, EVENT(FXT_EVENT_INSTANT, 120, 11, "instant", 0), NULL, 0);
	r |= fxt_write_event(w, EVENT(FXT_EVENT_END, 200, 11, "outer", 0), NULL, 0);
	r |= fxt_write_event(w, EVENT(FXT_EVENT_COMPLETE, 300, 12, "middle", 340), NULL, 0);
	r |= fxt_write_event(w, EVENT(FXT_EVENT_FLOW_STEP, 310, 12, "flow", 7), NULL, 0);
	r |= fxt_write_event(w, EVENT(FXT_EVENT_COMPLETE, 400, 11, "last", 430), NULL, 0);
	r |= fxt_write_event(w, EVENT(FXT_EVENT_FLOW_END, 410, 11, "flow", 7), NULL, 0);
	r |= fxt_write_event(w, EVENT(FXT_EVENT_COUNTER, 500, 11, "count", 0), all + 3, 2);
	r |= fxt_write_event(w, EVENT(FXT_EVENT_ASYNC_BEGIN, 600, 11, "async", 9), NULL, 0);
	r |= fxt_write_event(w, EVENT(FXT_EVENT_ASYNC_INSTANT, 610, 11, "async", 9), NULL, 0);
	r |= fxt_write_event(w, EVENT(FXT_EVENT_ASYNC_END, 670, 12, "async", 9), NULL, 0);
	r |= fxt_write_log(w, &(struct fxt_log){700, 10, 11, fxt_text("hello")});
	r |= fxt_write_blob(w, &(struct fxt_blob){FXT_BLOB_DATA, fxt_text("b"), "abc", 3});
	r |= fxt_write_userspace_object(w, &(struct fxt_userspace_object){7, 10, fxt_text("o")},
					all, 1);

	/* Past both tables, and then in another provider's microseconds. */
	for (unsigned i = 0; i < 40000; i++) {
		snprintf(name, sizeof(name), "n%u", i);
		r |= fxt_write_event(
			w, EVENT(FXT_EVENT_INSTANT, 10000 + i, 1000 + i % 300, name, 0), NULL, 0);
	}
	r |= fxt_write_provider_info(w, 2, "other");
	r |= fxt_write_tick_rate(w, 1000000);
	r |= fxt_write_event(w, EVENT(FXT_EVENT_COMPLETE, 100, 11, "outer", 102), NULL, 0);
	return (fxt_writer_close(w) | r) != 0;
}
