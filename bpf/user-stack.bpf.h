/* SPDX-License-Identifier: MIT */
#pragma once

/* Copying the current thread's registers and user stack for the unwinder, and whose are wanted. */

#include "identity.bpf.h"
#include "sleep.bpf.h"
#include "stack-copy.h"

#define RED_ZONE 128       /* a function may use this much below the stack pointer */
#define PAGES_IF_UNKNOWN 8 /* for a stack whose top is not known, such as a coroutine's */
#define MAX_THREAD_STACK (64ULL << 20)
#define IMAGE_SLOTS 4096

volatile struct stack_request stack_request = {};
/* A bit for each tid whose user stacks are wanted, unless all are. */
__u64 stack_subjects[(TID_MASK + 1) / 64] = {};
__u32 last_ticket = 0;
/* By pid, a digest of the mappings that the unwinder was last woken for. */
__u64 known_images[IMAGE_SLOTS] = {};

/* The daemon puts a ring buffer here while it has an unwinder. */
struct {
	__uint(type, BPF_MAP_TYPE_ARRAY_OF_MAPS);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, __u32);
} stack_copies SEC(".maps");

static __always_inline __u64 *subject_word(__u32 tid)
{
	return &stack_subjects[(tid & TID_MASK) / 64];
}

static __always_inline bool is_stack_subject(__u32 tid)
{
	return stack_request.is_on && stack_request.ring_size &&
	       (stack_request.is_for_all || *subject_word(tid) >> tid % 64 & 1);
}

#ifndef FOR_OLD_KERNELS
/* Whether its registers and its stack belong together, and to a 64-bit program. */
static __always_inline bool has_user_stack(struct task_struct *task)
{
	return !(task->flags & (PF_KTHREAD | PF_IO_WORKER | PF_EXITING)) &&
	       // NOLINTNEXTLINE(clang-analyzer-core.uninitialized.Assign): inside libbpf's macro
	       !BPF_CORE_READ_BITFIELD(task, in_execve) && task->mm->start_stack >= TASK_SIZE_32;
}

/* Never 0. */
static __always_inline __u32 next_ticket(void)
{
	return __sync_fetch_and_add(&last_ticket, 2) | 1;
}

static __always_inline void read_registers(struct pt_regs *from, __u64 *to)
{
#ifdef __TARGET_ARCH_x86
	const __u64 values[N_REGISTERS] = {from->ax,  from->dx,  from->cx,  from->bx,  from->si,
					   from->di,  from->bp,  from->sp,  from->r8,  from->r9,
					   from->r10, from->r11, from->r12, from->r13, from->r14,
					   from->r15, from->ip};

	__builtin_memcpy(to, values, sizeof(values));
#else
	bpf_probe_read_kernel(to, sizeof(from->regs), from->regs);
	to[STACK_POINTER] = from->sp;
	to[PROGRAM_COUNTER] = from->pc;
#endif
}

/* From that address to the top. C libraries put a thread's own storage just above its stack. */
static __always_inline __u64 count_stack_pages(struct task_struct *task, __u64 address)
{
#ifdef __TARGET_ARCH_x86
	__u64 top = task->thread.fsbase;
#else
	__u64 top = task->thread.uw.tp_value;
#endif

	if (task->mm->start_stack - address < top - address)
		top = task->mm->start_stack;
	return top - address < MAX_THREAD_STACK ? (top - address) / COPY_PAGE_SIZE + 1
						: PAGES_IF_UNKNOWN;
}

/* The unwinder has to look at new mappings soon, since their process may be about to exit. */
static __always_inline bool is_new_image(const struct stack_copy *copy)
{
	__u64 digest = copy->start_time ^ copy->start_stack ^ copy->code_pages << 48;
	__u64 slot = copy->pid;

	barrier_var(slot);
	slot %= IMAGE_SLOTS;
	if (known_images[slot] == digest)
		return false;
	known_images[slot] = digest;
	return true;
}

/* The verifier wants room to be a constant. */
static __always_inline bool copy_pages(void *ring, struct stack_copy *head, __u64 room)
{
	struct stack_copy *copy =
		bpf_ringbuf_reserve(ring, sizeof(*copy) + room * COPY_PAGE_SIZE, 0);
	bool wake;

	if (!copy)
		return false;
	*copy = *head;
	/* One page at a time, since the read of several fails whole if one is not present. */
	for (__u64 at = 0; at < room * COPY_PAGE_SIZE && at < copy->size; at += COPY_PAGE_SIZE)
		bpf_probe_read_user(copy->bytes + at, COPY_PAGE_SIZE, (void *)(head->address + at));
	wake = is_new_image(head) ||
	       bpf_ringbuf_query(ring, BPF_RB_AVAIL_DATA) > stack_request.ring_size / 4;
	bpf_ringbuf_submit(copy, wake ? BPF_RB_FORCE_WAKEUP : BPF_RB_NO_WAKEUP);
	return true;
}

/* Returns whether it has. A global function, so that the verifier walks it once. */
__noinline int copy_user_stack(__u32 ticket)
{
	void *ring = bpf_map_lookup_elem(&stack_copies, &(__u32){0});
	struct task_struct *task = current_task();
	struct stack_copy head = {};
	__u64 pages;

	if (!ring || !has_user_stack(task))
		return false;
	head.time = bpf_ktime_get_boot_ns();
	head.start_time = task->group_leader->start_boottime;
	head.start_code = task->mm->start_code;
	head.start_stack = task->mm->start_stack;
	head.code_pages = task->mm->exec_vm;
	head.pid = visible_pid(task);
	head.ticket = ticket;
	read_registers(user_registers(task), head.registers);
	head.address = (head.registers[STACK_POINTER] - RED_ZONE) & ~(COPY_PAGE_SIZE - 1ULL);
	pages = count_stack_pages(task, head.address);
	head.size = (pages < MAX_COPY_PAGES ? pages : MAX_COPY_PAGES) * COPY_PAGE_SIZE;

	if (pages <= 2)
		return copy_pages(ring, &head, 2);
	if (pages <= 4)
		return copy_pages(ring, &head, 4);
	return pages <= 8 ? copy_pages(ring, &head, 8) : copy_pages(ring, &head, MAX_COPY_PAGES);
}
#endif
