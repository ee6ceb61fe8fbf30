/* SPDX-License-Identifier: MIT */
#pragma once

/* A thread's state as the kernel's tracepoints give it. */

#include "model/event.h"

/* Of every tracepoint's common_flags. */
enum {
	FLAG_HARDIRQ = 0x08,
	FLAG_SOFTIRQ = 0x10,
	FLAG_NMI = 0x40
};

/* As Linux 4.14 and later number it. One that is not known passes for asleep. */
unsigned kernel_state_number(enum thread_state state);
/* From any version's number. The thread's name settles what 64 means. */
enum thread_state kernel_state_from_number(uint64_t number, const struct fxt_string *name);
/* R, R+, D|W and so on, or a decimal number. THREAD_STATE_UNKNOWN if it is neither. */
enum thread_state kernel_state_from_text(const char *text, const struct fxt_string *name);
