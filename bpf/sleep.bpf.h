/* SPDX-License-Identifier: MIT */
#pragma once

/* Why a task sleeps, from its flags and the system call that it is in. */

#include "task.bpf.h"

#define FUTEX_COMMAND_MASK 0x7f
#define FUTEX_WAIT 0
#define FUTEX_LOCK_PI 6
#define FUTEX_LOCK_PI2 13
#define FUTEX_CONTENDED 2        /* glibc's mutex, when it has waiters */
#define FUTEX_WAITERS 0x80000000 /* the same for a robust one, and for musl's */

#define S_IFMT 0170000
#define S_IFSOCK 0140000
#define S_IFREG 0100000
#define S_IFBLK 0060000
#define AF_UNIX 1
#define AF_INET 2
#define AF_INET6 10
#define SOCK_STREAM 1

/* The daemon fills this in, since the numbers differ by architecture. */
const volatile __u8 call_classes[MAX_CALLS];

struct call {
	enum call_class class;
	__u64 arguments[3];
};

/* Those of its system call. NULL if they cannot be found. */
static __always_inline struct pt_regs *user_registers(struct task_struct *task)
{
#ifndef FOR_OLD_KERNELS
	return (void *)bpf_task_pt_regs(task);
#else
	/* They are at the top of its kernel stack. */
	struct vm_struct *area =
		bpf_core_field_exists(task->stack_vm_area) ? FIELD(task, stack_vm_area) : NULL;

	if (!area)
		return NULL;
	return (void *)((char *)FIELD(task, stack) + (__u64)FIELD(area, nr_pages) * PAGE_SIZE -
			bpf_core_type_size(struct pt_regs));
#endif
}

static __always_inline struct call read_call(struct task_struct *task)
{
	struct call call = {CALL_UNKNOWN};
	struct pt_regs *registers;
	__s64 number;

	if (FIELD(task, flags) & (PF_KTHREAD | PF_IO_WORKER))
		return (struct call){CALL_OTHER};
	registers = user_registers(task);
	if (!registers)
		return call;
		/* A 32-bit task has other numbers. */
#ifdef __TARGET_ARCH_x86
	if (FIELD(task, thread_info.status) & TS_COMPAT)
		return call;
	number = (__s64)FIELD(registers, orig_ax);
	call = (struct call){CALL_OTHER,
			     {FIELD(registers, di), FIELD(registers, si), FIELD(registers, dx)}};
#else
	if (FIELD(task, thread_info.flags) & TIF_32BIT_MASK)
		return call;
	number = FIELD(registers, syscallno);
	call = (struct call){
		CALL_OTHER,
		{FIELD(registers, orig_x0), FIELD(registers, regs[1]), FIELD(registers, regs[2])}};
#endif
	barrier_var(number);
	if (number >= 0 && number < MAX_CALLS)
		call.class = call_classes[number];
	return call;
}

static __always_inline struct file *file_at(struct task_struct *task, __u32 fd)
{
	struct files_struct *files = FIELD(task, files);
	struct fdtable *table = FIELD(files, fdt);

	return fd < FIELD(table, max_fds) ? (struct file *)read_word(FIELD(table, fd) + fd) : NULL;
}

enum socket_role {
	ROLE_UNKNOWN,
	ROLE_CLIENT,
	ROLE_SERVER,
};

/* An accepted socket inherits its listener's backlog, and a Unix one its name. */
static __noinline enum socket_role socket_role(struct file *file)
{
	struct socket *socket = READ_FIELD(file, private_data);
	struct sock *sock = READ_FIELD(socket, sk);
	__u16 family = READ_FIELD(sock, __sk_common.skc_family);
	struct unix_sock *own = (void *)sock, *peer;

	if (READ_FIELD(socket, type) != SOCK_STREAM)
		return ROLE_UNKNOWN;
	if (family == AF_INET || family == AF_INET6)
		return READ_FIELD(sock, sk_max_ack_backlog) ? ROLE_SERVER : ROLE_CLIENT;
	if (family != AF_UNIX || !bpf_core_type_exists(struct unix_sock))
		return ROLE_UNKNOWN;
	peer = (void *)READ_FIELD(own, peer);
	if (READ_FIELD(own, addr))
		return READ_FIELD(peer, addr) ? ROLE_UNKNOWN : ROLE_SERVER;
	return READ_FIELD(peer, addr) ? ROLE_CLIENT : ROLE_UNKNOWN;
}

/* SLEEP_DISK, SLEEP_PIPE, SLEEP_SOCKET, or SLEEP_REPLY for a socket in that role. */
static __always_inline enum sleep_kind kind_of_file(struct task_struct *task, __u32 fd,
						    enum socket_role role_for_reply)
{
	struct file *file = file_at(task, fd);
	struct inode *inode;
	__u32 type;

	if (!file)
		return SLEEP_OTHER;
	inode = READ_FIELD(file, f_inode);
	type = READ_FIELD(inode, i_mode) & S_IFMT;
	if (type == S_IFSOCK)
		return role_for_reply != ROLE_UNKNOWN && socket_role(file) == role_for_reply
			       ? SLEEP_REPLY
			       : SLEEP_SOCKET;
	return type == S_IFREG || type == S_IFBLK ? SLEEP_DISK : SLEEP_PIPE;
}

static __always_inline enum sleep_kind kind_of_futex(const struct call *call)
{
	__u32 command = call->arguments[1] & FUTEX_COMMAND_MASK, value = call->arguments[2];

	if (command == FUTEX_LOCK_PI || command == FUTEX_LOCK_PI2)
		return SLEEP_MUTEX;
	/* Some runtimes park an idle thread on -1. */
	if (command == FUTEX_WAIT &&
	    (value == FUTEX_CONTENDED ||
	     (value > FUTEX_WAITERS && value <= (FUTEX_WAITERS | TID_MASK))))
		return SLEEP_MUTEX;
	return SLEEP_FUTEX;
}

/* The low bits are left out, since glibc's condition variable alternates between two words. */
static __always_inline __u8 hash_futex(__u64 address)
{
	return ((address >> 3) * 0x9e3779b97f4a7c15 >> 32) % MAX_FUTEX_HASH + 1;
}

static __always_inline enum sleep_kind kind_of_transfer(struct task_struct *task,
							const struct call *call, bool interruptible)
{
	bool writes = call->class == CALL_WRITE;
	enum sleep_kind kind =
		kind_of_file(task, call->arguments[0], writes ? ROLE_UNKNOWN : ROLE_CLIENT);

	/* Some files, such as /proc/kmsg, wait for news, and a signal can end that. */
	if (kind == SLEEP_DISK)
		return interruptible ? SLEEP_OTHER : SLEEP_DISK;
	if (!interruptible)
		return SLEEP_LOCK; /* the pipe's or the socket's own */
	if (!writes || kind == SLEEP_OTHER)
		return kind;
	return kind == SLEEP_SOCKET ? SLEEP_SOCKET_FULL : SLEEP_PIPE_FULL;
}

static __always_inline enum sleep_kind kind_of_call(struct task_struct *task,
						    const struct call *call, bool interruptible)
{
	switch (call->class) {
	case CALL_UNKNOWN:
		return SLEEP_UNKNOWN;
	case CALL_READ:
	case CALL_WRITE:
		return kind_of_transfer(task, call, interruptible);
	case CALL_SYNC:
		return SLEEP_DISK;
	case CALL_LOCK:
		return SLEEP_LOCK;
	case CALL_CHILD:
		return SLEEP_CHILD;
	case CALL_FUTEX:
		return interruptible ? kind_of_futex(call) : SLEEP_OTHER;
	case CALL_TIMER:
		return interruptible ? SLEEP_TIMER : SLEEP_OTHER;
	case CALL_POLL:
	case CALL_RING:
		return interruptible ? SLEEP_POLL : SLEEP_OTHER;
	case CALL_ACCEPT:
		return SLEEP_SOCKET;
	case CALL_CONNECT:
		return SLEEP_REPLY;
	case CALL_OTHER:
		break;
	}
	return SLEEP_OTHER;
}

/* For a task that is asleep or going to sleep. Returns its kind, and above that a futex's hash. */
static __always_inline __u32 read_sleep(struct task_struct *task, enum record_state state)
{
	bool interruptible = state != RECORD_STATE_UNINTERRUPTIBLE;
	struct call call = read_call(task);
	enum sleep_kind kind;

	// NOLINTBEGIN(clang-analyzer-core.uninitialized.Assign): inside libbpf's macro
	if (state == RECORD_STATE_STOPPED || state == RECORD_STATE_TRACED ||
	    task_state(task) & TASK_FROZEN)
		return SLEEP_STOPPED;
	/* The freezer also counts a parent that waits in vfork(). */
	if (BPF_CORE_READ_BITFIELD(task, frozen))
		return interruptible ? SLEEP_STOPPED : SLEEP_CHILD;
	/* kswapd is always reclaiming, also while it has nothing to do. */
	if (!interruptible && (task->reclaim_state || (bpf_core_field_exists(task->in_memstall) &&
						       BPF_CORE_READ_BITFIELD(task, in_memstall))))
		return SLEEP_MEMORY;
	/* io_uring counts any wait for a completion as iowait. */
	if (BPF_CORE_READ_BITFIELD(task, in_iowait) && !(interruptible && call.class == CALL_RING))
		return SLEEP_DISK;
	// NOLINTEND(clang-analyzer-core.uninitialized.Assign)
	if (!interruptible && bpf_core_field_exists(task->blocked_on) && task->blocked_on)
		return SLEEP_LOCK;

	kind = kind_of_call(task, &call, interruptible);
	if (kind == SLEEP_FUTEX || kind == SLEEP_MUTEX)
		return kind | hash_futex(call.arguments[0]) << 8;
	return kind;
}
