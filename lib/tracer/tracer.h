/* SPDX-License-Identifier: MIT */
#pragma once

/*
 * libtracer puts a program's spans, instants, counters and flows on the scheduler's timeline.
 *
 *     tracer_connect();
 *     ...
 *     TRACE_DURATION("storage", "read", "len", len, "path", path);
 *
 * Events go to tracerd while it records their category, and to the program's own trace if it has
 * made one. Otherwise a macro tests one byte and evaluates none of its arguments. With
 * TRACER_DISABLE defined, nothing of this header is left in the program, and it needs no library.
 *
 * Any thread may use any of it. No event waits for the daemon or for output, or changes errno: what
 * does not fit is dropped and counted. Signal handlers may not use it. It needs GCC or Clang.
 */

#include <errno.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/*
 * A category is a string literal of up to 63 bytes; a process can have 255. A name is any C string,
 * of which 1,000 bytes are kept. After it come up to TRACER_MAX_ARGUMENTS pairs of a name and a
 * value: an integer, a bool, a real number, a C string, a tracer_text_of(), any other pointer, or
 * in C++ a std::string or string_view. Strings are copied, and cut so that the event fits in 4 KiB.
 */
#define TRACER_MAX_ARGUMENTS 12

/* (category, name, arguments...): a span from here to the end of the scope. */
#define TRACE_DURATION(category, ...) TRACER_SCOPE_(__COUNTER__, category, __VA_ARGS__)
/* (category, name, arguments...), and then (category, arguments...) on the same thread. */
#define TRACE_BEGIN(category, ...) TRACER_EVENT_(TRACER_BEGIN, category, 0, __VA_ARGS__)
/* It ends the thread's innermost span of that category. */
#define TRACE_END(...) TRACER_END_(__VA_ARGS__)

/* (category, name, arguments...) */
#define TRACE_INSTANT(category, ...) TRACER_EVENT_(TRACER_INSTANT, category, 0, __VA_ARGS__)
/* (category, name, series, number, series, number...) */
#define TRACE_COUNTER(category, ...) TRACER_EVENT_(TRACER_COUNTER, category, 0, __VA_ARGS__)

/* (category, name, id, arguments...): a span that need not nest, and may end on another thread. */
#define TRACE_ASYNC_BEGIN(category, name, ...) \
	TRACER_WITH_ID_(TRACER_ASYNC_BEGIN, category, name, __VA_ARGS__)
#define TRACE_ASYNC_INSTANT(category, name, ...) \
	TRACER_WITH_ID_(TRACER_ASYNC_INSTANT, category, name, __VA_ARGS__)
#define TRACE_ASYNC_END(category, name, ...) \
	TRACER_WITH_ID_(TRACER_ASYNC_END, category, name, __VA_ARGS__)

/* (category, name, id, arguments...), each within a span: arrows from one such span to the next. */
#define TRACE_FLOW_BEGIN(category, name, ...) \
	TRACER_WITH_ID_(TRACER_FLOW_BEGIN, category, name, __VA_ARGS__)
#define TRACE_FLOW_STEP(category, name, ...) \
	TRACER_WITH_ID_(TRACER_FLOW_STEP, category, name, __VA_ARGS__)
#define TRACE_FLOW_END(category, name, ...) \
	TRACER_WITH_ID_(TRACER_FLOW_END, category, name, __VA_ARGS__)

/* Whether anything records the category, for arguments that take work to prepare. */
#define TRACE_ENABLED(category) (TRACER_SITE_(category) != TRACER_NULL_)

#ifdef __cplusplus
extern "C" {
#endif

/* Text that does not end in NUL, as a value. */
struct tracer_text {
	const char *text;
	size_t size;
};

static inline struct tracer_text tracer_text_of(const char *text, size_t size)
{
	struct tracer_text value = {text, size};

	return value;
}

enum tracer_format {
	TRACER_FORMAT_FXT = 0,
	TRACER_FORMAT_JSON = 1, /* Chrome's trace event format */
};

/* Takes all of the data, and returns 0 or a negative errno. */
typedef int (*tracer_write_fn)(void *userdata, const void *data, size_t size);

struct tracer_trace;

/* Those that return int give 0 or a negative errno. Compiled out, they give this instead. */
#ifdef TRACER_DISABLE
#define TRACER_FUNCTION_(declaration, ...) \
	static inline declaration \
	{ \
		__VA_ARGS__; \
	}
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wunused-parameter"
#else
#define TRACER_FUNCTION_(declaration, ...) __attribute__((visibility("default"))) declaration;
#endif

/*
 * Offers the program's events to tracerd, now or whenever one runs. It returns at once, and having
 * no daemon is no failure. A thread with all signals blocked keeps the connection up. A forked
 * child connects by itself, at its first event. Fails with -EBADF once the program has closed the
 * library's descriptors.
 */
TRACER_FUNCTION_(int tracer_connect(void), return 0)
/* Undoes that, and ends the thread. There is no need to before exiting. */
TRACER_FUNCTION_(void tracer_disconnect(void), return )

/*
 * These set the kernel's names too, as ps shows them. tracerd records those, and so only the first
 * 15 bytes; the kernel's name for a process is that of its main thread.
 */
TRACER_FUNCTION_(void tracer_name_process(const char *name), return )
TRACER_FUNCTION_(void tracer_name_thread(const char *name), return )

/* An id for an async span or a flow, which no other process is likely to use. */
TRACER_FUNCTION_(uint64_t tracer_new_id(void), return 0)

/*
 * Starts the program's own trace, which needs no daemon. categories is a list of names and globs
 * divided by commas, or NULL for all. It takes up to buffer_size of memory, or 64 MiB for 0, and
 * 64 KiB for each thread. There is one at a time, or else -EBUSY. The caller ends *ret with
 * tracer_trace_destroy().
 *
 * A forked child adds nothing to it. There, all but destroying it fails with -ECHILD.
 */
TRACER_FUNCTION_(int tracer_trace_new(const char *categories, size_t buffer_size,
				      struct tracer_trace **ret),
		 return -ENOSYS)
/*
 * Like tracer_trace_new(), but a thread of the library passes the events on to the callback within
 * a tenth of a second, and only those still to go take memory. The callback may not call these
 * functions.
 */
TRACER_FUNCTION_(int tracer_trace_new_streaming(const char *categories, size_t buffer_size,
						enum tracer_format format, tracer_write_fn write,
						void *userdata, struct tracer_trace **ret),
		 return -ENOSYS)
/* Returns once the callback has had all events so far. Does nothing unless the trace streams. */
TRACER_FUNCTION_(int tracer_trace_flush(struct tracer_trace *trace), return -ENOSYS)

/* Writes all events so far as one whole file, and the trace goes on. -EINVAL if it streams. */
TRACER_FUNCTION_(int tracer_trace_export(struct tracer_trace *trace, enum tracer_format format,
					 tracer_write_fn write, void *userdata),
		 return -ENOSYS)
/* tracer_trace_export() into a file, which it creates or empties. */
TRACER_FUNCTION_(int tracer_trace_save(struct tracer_trace *trace, enum tracer_format format,
				       const char *path),
		 return -ENOSYS)

/*
 * Adds a copy of FXT records, such as another process's trace; they need no magic record. It adds
 * all or nothing: -EBADMSG if they are malformed, -ENODATA if cut off, -ENOBUFS if they do not fit.
 */
TRACER_FUNCTION_(int tracer_trace_inject(struct tracer_trace *trace, const void *data, size_t size),
		 return -ENOSYS)
/* How many events have not fitted. */
TRACER_FUNCTION_(uint64_t tracer_trace_dropped(const struct tracer_trace *trace), return 0)

/*
 * Finishes the stream, if any, and returns the callback's first error. Other threads may go on
 * tracing meanwhile. Accepts NULL.
 */
TRACER_FUNCTION_(int tracer_trace_destroy(struct tracer_trace *trace), return 0)

/* The rest serves the macros. Programs do not use it by name, but it is part of the ABI. */

enum tracer_kind {
	TRACER_INSTANT = 0,
	TRACER_COUNTER = 1,
	TRACER_BEGIN = 2,
	TRACER_END = 3,
	TRACER_ASYNC_BEGIN = 5,
	TRACER_ASYNC_INSTANT = 6,
	TRACER_ASYNC_END = 7,
	TRACER_FLOW_BEGIN = 8,
	TRACER_FLOW_STEP = 9,
	TRACER_FLOW_END = 10,
};

enum tracer_type {
	TRACER_SIGNED = 3,
	TRACER_UNSIGNED = 4,
	TRACER_REAL = 5,
	TRACER_STRING = 6,
	TRACER_POINTER = 7,
	TRACER_BOOL = 9,
};

/* Three whole words, which compilers store straight into the list. A shape of 0 ends that. */
struct tracer_argument {
	uint64_t shape; /* type 8, name's size 8 and string's size 48 bits, from the bottom up */
	const char *name;
	uint64_t value; /* its bits, or a string's address */
};

/* A category is the address of a byte that is not zero while it is recorded. NULL for not now. */
TRACER_FUNCTION_(const uint8_t *tracer_category(const char *name), return NULL)
TRACER_FUNCTION_(void tracer_write(const uint8_t *category, enum tracer_kind kind, uint64_t id,
				   const char *name, size_t name_size,
				   const struct tracer_argument *arguments),
		 return )
TRACER_FUNCTION_(void tracer_end(const uint8_t *category), return )

#ifdef TRACER_DISABLE
#pragma GCC diagnostic pop
#endif
#ifdef __cplusplus
}
#define TRACER_NULL_ nullptr
#else
#define TRACER_NULL_ ((void *)0)
#endif

#define TRACER_INLINE_ static inline __attribute__((always_inline, unused))

/* Returns the category if it is recorded. */
TRACER_INLINE_ const uint8_t *tracer_check_(const uint8_t **site, const char *name)
{
	const uint8_t *category = __atomic_load_n(site, __ATOMIC_ACQUIRE);

	if (__builtin_expect(!category, 0)) {
		category = tracer_category(name);
		if (!category)
			return category;
		__atomic_store_n(site, category, __ATOMIC_RELEASE);
	}
	if (__builtin_expect(!__atomic_load_n(category, __ATOMIC_RELAXED), 1))
		return TRACER_NULL_;
	return category;
}

TRACER_INLINE_ size_t tracer_size_(const char *text)
{
	return text ? __builtin_strlen(text) : 0;
}

TRACER_INLINE_ void tracer_write_(const uint8_t *category, enum tracer_kind kind, uint64_t id,
				  const char *name, const struct tracer_argument *arguments)
{
	tracer_write(category, kind, id, name, tracer_size_(name), arguments);
}

TRACER_INLINE_ void tracer_end_scope_(const uint8_t *const *category)
{
	if (__builtin_expect(*category != TRACER_NULL_, 0))
		tracer_end(*category);
}

TRACER_INLINE_ struct tracer_argument tracer_make_(const char *name, uint64_t type, uint64_t value,
						   uint64_t size)
{
	uint64_t name_size = tracer_size_(name);
	struct tracer_argument argument = {
		type | (name_size < 255 ? name_size : 255) << 8 | size << 16, name, value};

	return argument;
}

TRACER_INLINE_ struct tracer_argument tracer_signed_(const char *name, int64_t value)
{
	return tracer_make_(name, TRACER_SIGNED, (uint64_t)value, 0);
}

TRACER_INLINE_ struct tracer_argument tracer_unsigned_(const char *name, uint64_t value)
{
	return tracer_make_(name, TRACER_UNSIGNED, value, 0);
}

TRACER_INLINE_ struct tracer_argument tracer_bool_(const char *name, bool value)
{
	return tracer_make_(name, TRACER_BOOL, value, 0);
}

TRACER_INLINE_ struct tracer_argument tracer_real_(const char *name, double value)
{
	uint64_t bits;

	__builtin_memcpy(&bits, &value, sizeof(bits));
	return tracer_make_(name, TRACER_REAL, bits, 0);
}

TRACER_INLINE_ struct tracer_argument tracer_pointer_(const char *name, const volatile void *value)
{
	return tracer_make_(name, TRACER_POINTER, (uintptr_t)value, 0);
}

TRACER_INLINE_ struct tracer_argument tracer_sized_(const char *name, struct tracer_text value)
{
	return tracer_make_(name, TRACER_STRING, (uintptr_t)value.text, value.size);
}

TRACER_INLINE_ struct tracer_argument tracer_string_(const char *name, const char *value)
{
	return tracer_sized_(name, tracer_text_of(value, tracer_size_(value)));
}

// clang-format off
#ifdef __cplusplus
extern "C++" {
#define TRACER_OVERLOAD_(type, maker) \
	TRACER_INLINE_ tracer_argument tracer_pair_(const char *name, type value) { return maker(name, value); }
TRACER_OVERLOAD_(bool, tracer_bool_)
TRACER_OVERLOAD_(int, tracer_signed_)
TRACER_OVERLOAD_(long, tracer_signed_)
TRACER_OVERLOAD_(long long, tracer_signed_)
TRACER_OVERLOAD_(unsigned, tracer_unsigned_)
TRACER_OVERLOAD_(unsigned long, tracer_unsigned_)
TRACER_OVERLOAD_(unsigned long long, tracer_unsigned_)
TRACER_OVERLOAD_(double, tracer_real_)
TRACER_OVERLOAD_(const char *, tracer_string_)
TRACER_OVERLOAD_(decltype(nullptr), tracer_string_)
TRACER_OVERLOAD_(const volatile void *, tracer_pointer_)
TRACER_OVERLOAD_(tracer_text, tracer_sized_)

template <typename Text>
static inline auto tracer_pair_(const char *name, const Text &value)
	-> decltype(tracer_sized_(name, tracer_text_of(value.data(), value.size())))
{
	return tracer_sized_(name, tracer_text_of(value.data(), value.size()));
}

/* As temporaries, the arguments and any strings that they point into last until it returns. */
template <typename... Arguments>
static inline void tracer_write_all_(const uint8_t *category, tracer_kind kind, uint64_t id,
				     const char *name, const Arguments &...arguments)
{
	const tracer_argument list[] = {arguments...};

	tracer_write_(category, kind, id, name, list);
}
}
#define TRACER_PAIR_(name, value) tracer_pair_(name, value)
#define TRACER_WRITE_ALL_(category, kind, id, name, ...) \
	tracer_write_all_(category, kind, id, name, __VA_ARGS__, tracer_argument())
#else
#define TRACER_PAIR_(name, value) _Generic((value), \
	bool: tracer_bool_, \
	char: tracer_signed_, signed char: tracer_signed_, short: tracer_signed_, \
	int: tracer_signed_, long: tracer_signed_, long long: tracer_signed_, \
	unsigned char: tracer_unsigned_, unsigned short: tracer_unsigned_, \
	unsigned: tracer_unsigned_, unsigned long: tracer_unsigned_, \
	unsigned long long: tracer_unsigned_, \
	float: tracer_real_, double: tracer_real_, long double: tracer_real_, \
	char *: tracer_string_, const char *: tracer_string_, struct tracer_text: tracer_sized_, \
	default: tracer_pointer_)(name, value)
#define TRACER_WRITE_ALL_(category, kind, id, name, ...) \
	tracer_write_(category, kind, id, name, \
		      (const struct tracer_argument[]){__VA_ARGS__, {0, TRACER_NULL_, 0}})
#endif


/* A name without a value has no macro here, and fails to compile. */
#define TRACER_PAIRS_2_(name, value) TRACER_PAIR_(name, value)
#define TRACER_PAIRS_4_(name, value, ...) TRACER_PAIR_(name, value), TRACER_PAIRS_2_(__VA_ARGS__)
#define TRACER_PAIRS_6_(name, value, ...) TRACER_PAIR_(name, value), TRACER_PAIRS_4_(__VA_ARGS__)
#define TRACER_PAIRS_8_(name, value, ...) TRACER_PAIR_(name, value), TRACER_PAIRS_6_(__VA_ARGS__)
#define TRACER_PAIRS_10_(name, value, ...) TRACER_PAIR_(name, value), TRACER_PAIRS_8_(__VA_ARGS__)
#define TRACER_PAIRS_12_(name, value, ...) TRACER_PAIR_(name, value), TRACER_PAIRS_10_(__VA_ARGS__)
#define TRACER_PAIRS_14_(name, value, ...) TRACER_PAIR_(name, value), TRACER_PAIRS_12_(__VA_ARGS__)
#define TRACER_PAIRS_16_(name, value, ...) TRACER_PAIR_(name, value), TRACER_PAIRS_14_(__VA_ARGS__)
#define TRACER_PAIRS_18_(name, value, ...) TRACER_PAIR_(name, value), TRACER_PAIRS_16_(__VA_ARGS__)
#define TRACER_PAIRS_20_(name, value, ...) TRACER_PAIR_(name, value), TRACER_PAIRS_18_(__VA_ARGS__)
#define TRACER_PAIRS_22_(name, value, ...) TRACER_PAIR_(name, value), TRACER_PAIRS_20_(__VA_ARGS__)
#define TRACER_PAIRS_24_(name, value, ...) TRACER_PAIR_(name, value), TRACER_PAIRS_22_(__VA_ARGS__)

#define TRACER_26TH_(a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, q, r, s, t, u, v, w, x, y, \
		     z, ...) z
/* Chooses by whether anything follows the first argument. */
#define TRACER_IF_MORE_(more, alone, ...) TRACER_26TH_(__VA_ARGS__, more, more, more, more, more, \
	more, more, more, more, more, more, more, more, more, more, more, more, more, more, more, \
	more, more, more, more, alone, ~)
#define TRACER_PAIRS_(...) TRACER_26TH_(~, __VA_ARGS__, TRACER_PAIRS_24_, TRACER_ODD_, \
	TRACER_PAIRS_22_, TRACER_ODD_, TRACER_PAIRS_20_, TRACER_ODD_, TRACER_PAIRS_18_, TRACER_ODD_, \
	TRACER_PAIRS_16_, TRACER_ODD_, TRACER_PAIRS_14_, TRACER_ODD_, TRACER_PAIRS_12_, TRACER_ODD_, \
	TRACER_PAIRS_10_, TRACER_ODD_, TRACER_PAIRS_8_, TRACER_ODD_, TRACER_PAIRS_6_, TRACER_ODD_, \
	TRACER_PAIRS_4_, TRACER_ODD_, TRACER_PAIRS_2_, TRACER_ODD_, ~)(__VA_ARGS__)
#define TRACER_ODD_(...) each_argument_needs_a_name_and_a_value

#define TRACER_WRITE_NONE_(category, kind, id, name) \
	tracer_write_(category, kind, id, name, TRACER_NULL_)
#define TRACER_WRITE_SOME_(category, kind, id, name, ...) \
	TRACER_WRITE_ALL_(category, kind, id, name, TRACER_PAIRS_(__VA_ARGS__))

#define TRACER_WRITE_(category, kind, id, ...) \
	TRACER_IF_MORE_(TRACER_WRITE_SOME_, TRACER_WRITE_NONE_, __VA_ARGS__)(category, kind, id, __VA_ARGS__)

#ifdef TRACER_DISABLE
/* The arguments are still compiled, so that they stay right and count as used. */
#define TRACER_SITE_(category) TRACER_NULL_
#define TRACER_EVENT_(kind, category, id, ...) \
	(0 ? TRACER_WRITE_(TRACER_NULL_, kind, id, __VA_ARGS__) : (void)sizeof("" category))
#define TRACER_SCOPE_(number, category, ...) TRACER_EVENT_(TRACER_BEGIN, category, 0, __VA_ARGS__)
#else
#define TRACER_SITE_(category) __extension__({ \
	static const uint8_t *tracer_site_; \
	tracer_check_(&tracer_site_, "" category); \
})
/* Evaluates to the category if it was recorded. */
#define TRACER_TRY_(kind, category, id, ...) __extension__({ \
	const uint8_t *tracer_on_ = TRACER_SITE_(category); \
	if (tracer_on_) \
		TRACER_WRITE_(tracer_on_, kind, id, __VA_ARGS__); \
	tracer_on_; \
})
#define TRACER_EVENT_(...) ((void)TRACER_TRY_(__VA_ARGS__))

#define TRACER_SCOPE_(number, ...) TRACER_NUMBERED_SCOPE_(number, __VA_ARGS__)
#define TRACER_NUMBERED_SCOPE_(number, category, ...) \
	const uint8_t *const tracer_scope_##number __attribute__((cleanup(tracer_end_scope_), unused)) = \
		TRACER_TRY_(TRACER_BEGIN, category, 0, __VA_ARGS__)
#endif

#define TRACER_END_(...) TRACER_IF_MORE_(TRACER_END_SOME_, TRACER_END_NONE_, __VA_ARGS__)(__VA_ARGS__)
#define TRACER_END_NONE_(category) TRACER_EVENT_(TRACER_END, category, 0, "")
#define TRACER_END_SOME_(category, ...) TRACER_EVENT_(TRACER_END, category, 0, "", __VA_ARGS__)

#define TRACER_WITH_ID_(kind, category, name, ...) \
	TRACER_IF_MORE_(TRACER_ID_SOME_, TRACER_ID_NONE_, __VA_ARGS__)(kind, category, name, __VA_ARGS__)
#define TRACER_ID_NONE_(kind, category, name, id) TRACER_EVENT_(kind, category, id, name)
#define TRACER_ID_SOME_(kind, category, name, id, ...) TRACER_EVENT_(kind, category, id, name, __VA_ARGS__)
// clang-format on
