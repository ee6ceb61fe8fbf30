/* SPDX-License-Identifier: MIT */

/* Both headers from C++. It saves the trace as own.json. */

#include <fxt.h>
#include <string>
#include <tracer.h>

static void fail_within_a_span()
{
	TRACE_DURATION("cxx", "throws", "temporary", std::string(40, 'x'), "flag", true, "none",
		       nullptr, "small", static_cast<short>(-2), "real", 0.5F, "size", sizeof(int),
		       "literal", "text");
	throw 1;
}

int main()
{
	tracer_trace *trace = nullptr;
	fxt_writer *writer = nullptr;

	if (fxt_writer_new_memory("cxx", &writer) < 0 || fxt_writer_close(writer) < 0 ||
	    tracer_trace_new(nullptr, 0, &trace) < 0)
		return 1;
	try {
		fail_within_a_span();
	} catch (int) {
		[] { TRACE_ASYNC_INSTANT("cxx", "caught", 5); }();
	}
	return tracer_trace_save(trace, TRACER_FORMAT_JSON, "own.json") < 0 ||
	       tracer_trace_destroy(trace) < 0;
}
