/* SPDX-License-Identifier: MIT */

#include "model/kernel-state.h"

#define OLD_WAKEKILL 128
#define OLD_PARKED 512
#define OLD_NOLOAD 1024

static const unsigned numbers[N_THREAD_STATES] = {
	[THREAD_RUNNABLE] = 0,        [THREAD_PREEMPTED] = 256,   [THREAD_SLEEPING] = 1,
	[THREAD_UNINTERRUPTIBLE] = 2, [THREAD_IDLE] = 128,        [THREAD_STOPPED] = 4,
	[THREAD_TRACED] = 8,          [THREAD_PARKED] = 64,       [THREAD_ZOMBIE] = 32,
	[THREAD_DEAD] = 16,           [THREAD_STATE_UNKNOWN] = 1,
};

unsigned kernel_state_number(enum thread_state state)
{
	return numbers[state];
}

/* Only per-CPU kernel threads, such as migration/2, do. */
static bool may_park(const struct fxt_string *name)
{
	return name->size > 0 && memchr(name->text, '/', name->size);
}

enum thread_state kernel_state_from_number(uint64_t number, const struct fxt_string *name)
{
	/* Whichever bit says that it was preempted, it is above these. */
	uint8_t low = number;

	if (number == OLD_PARKED && may_park(name))
		return THREAD_PARKED;
	if (low == 0)
		return number ? THREAD_PREEMPTED : THREAD_RUNNABLE;
	if (low != OLD_WAKEKILL)
		low &= -low;
	if (low == numbers[THREAD_UNINTERRUPTIBLE] && (number & OLD_NOLOAD))
		return THREAD_IDLE;
	/* It meant dead until 4.14. */
	if (low == numbers[THREAD_PARKED] && !may_park(name))
		return THREAD_DEAD;
	for (int state = 0; state < N_THREAD_STATES; state++)
		if (numbers[state] == low && state != THREAD_STATE_UNKNOWN)
			return state;
	return THREAD_STATE_UNKNOWN;
}

enum thread_state kernel_state_from_text(const char *text, const struct fxt_string *name)
{
	if (*text >= '0' && *text <= '9')
		return kernel_state_from_number(strtoull(text, NULL, 10), name);
	switch (*text) {
	case 'R':
		return text[1] == '+' ? THREAD_PREEMPTED : THREAD_RUNNABLE;
	case 'S':
		return THREAD_SLEEPING;
	case 'D':
		return text[1] == '|' && text[2] == 'N' ? THREAD_IDLE : THREAD_UNINTERRUPTIBLE;
	case 'K':
		return THREAD_UNINTERRUPTIBLE;
	case 'I':
	case 'W': /* as old versions of trace-cmd spell it */
	case 'N':
		return THREAD_IDLE;
	case 'T':
		return THREAD_STOPPED;
	case 't':
		return THREAD_TRACED;
	case 'P':
		return THREAD_PARKED;
	case 'Z':
		return THREAD_ZOMBIE;
	case 'X':
	case 'x':
		return THREAD_DEAD;
	default:
		return THREAD_STATE_UNKNOWN;
	}
}
