/* SPDX-License-Identifier: MIT */
#pragma once

/* What the BPF programs give the unwinder. It goes in a ring buffer that the daemon never reads. */

#include <linux/types.h>

#define COPY_PAGE_SIZE 4096
#define MAX_COPY_PAGES 17 /* 64K above the stack pointer, wherever that is in its page */

/* By their DWARF numbers, with the program counter last. */
#if defined(__TARGET_ARCH_x86) || defined(__x86_64__)
#define N_REGISTERS 17
#define STACK_POINTER 7
#else
#define N_REGISTERS 33
#define STACK_POINTER 31
#endif
#define PROGRAM_COUNTER (N_REGISTERS - 1)

struct stack_copy {
	__u64 time;
	__u64 start_time;              /* of the process */
	__u64 start_code, start_stack; /* as in /proc/PID/stat; an exec changes them */
	__u64 code_pages;              /* it changes when code is mapped or unmapped */
	__u32 pid;                     /* in the daemon's PID namespace */
	__u32 ticket;                  /* the unwinder's answer has it too */
	__u64 registers[N_REGISTERS];
	__u64 address, size; /* of the bytes. A page that could not be read is zeros. */
	__u8 bytes[];
};
