/* SPDX-License-Identifier: MIT */
#pragma once

/*
 * When stacks are taken. A sleep's is taken once the thread has a CPU again, so only long sleeps
 * pay. The hooks at the end of this file are attached only while user stacks are wanted.
 */

#include "context.bpf.h"
#include "user-stack.bpf.h"

#define MS 1000000ULL
/* The shortest sleeps with a stack: one in D or of a subject, and any other. */
#define SHORT_SLEEP_NS MS
#define LONG_SLEEP_NS (10 * MS)
#define STALL_NS (50 * MS)

/* Each CPU's budget for sleeps and wakers: 100 stacks a second, of which it can save up 600. */
#define STACK_COST_NS (10 * MS)
#define BUDGET_NS (600 * STACK_COST_NS)

/*
 * A word for each thread that is off its CPU, from the top down: when its sleep is no longer short,
 * 37 bits; whether it is in D, 1; its sleep_kind, 4; and its tid.
 */
__u64 sleepers[TID_SLOTS] = {};

#define SLEEPER_IN_D (1ULL << (TID_BITS + 4))
#define SLEEPER_TIME_SHIFT (TID_BITS + 5)
#define SLEEPER_UNIT_SHIFT 16
#define NEVER_NS (1ULL << 51) /* 26 days, a quarter of the range */

#define TEXT_TRACERD 0x64726563617274ULL /* as a little-endian word */
#define OWED_SLOTS 8192

/* A ticket and a tid: that thread is to copy its user stack as soon as it is the current one. */
__u64 owed_copies[OWED_SLOTS] = {};

/* For name_address(). */
const char address_format[] = "%pB";
__u64 address_to_name = 0;
char name_of_address[KERNEL_NAME_SIZE] = {};

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, struct stack_account);
} stack_accounts SEC(".maps");

#ifdef FOR_OLD_KERNELS
/* These cannot name an address, so they take no stacks. The builds must have the same programs. */
#define STACK_PROGRAM(section, name) \
	SEC(section) int name(__u64 *arguments) \
	{ \
		return 0; \
	}

STACK_PROGRAM("raw_tp", name_address)
STACK_PROGRAM("raw_tp", on_resuming)
STACK_PROGRAM("raw_tp/hrtimer_expire_exit", on_tick)
STACK_PROGRAM("tp_btf/sched_wakeup_new", on_new_subject)

#define follow_sleeps(prev_tid, state, sleep, next, next_tid, time) (void)(time)
#define follow_release(tid)
#else
static __always_inline __u64 sleeper_time(__u64 time)
{
	return time >> SLEEPER_UNIT_SHIFT << SLEEPER_TIME_SHIFT;
}

/* Negative for a short sleep, and for a thread that was preempted. */
static __always_inline __s64 time_past_short(__u64 sleeper, __u64 now)
{
	__u64 latest = sleeper_time(now) | ((1ULL << SLEEPER_TIME_SHIFT) - 1);

	return (__s64)(latest - sleeper) >> (SLEEPER_TIME_SHIFT - SLEEPER_UNIT_SHIFT);
}

/* Whether a sleep of this kind is likely to be more than a wait for work. */
static __always_inline bool may_hold_up_work(__u64 sleeper)
{
	const __u32 kinds = 1 << SLEEP_FUTEX | 1 << SLEEP_MUTEX | 1 << SLEEP_LOCK |
			    1 << SLEEP_REPLY | 1 << SLEEP_SOCKET_FULL | 1 << SLEEP_PIPE_FULL;

	return (sleeper & SLEEPER_IN_D) || (kinds >> (sleeper >> TID_BITS & 0xf) & 1);
}

/* The daemon's threads and the unwinder sleep and wake for each stack, which would feed on itself.
 */
static __always_inline bool is_tracer(struct task_struct *task)
{
	return read_word(task->comm) << 8 == TEXT_TRACERD << 8;
}

static __always_inline struct stack_account *this_account(void)
{
	return bpf_map_lookup_elem(&stack_accounts, &(__u32){0});
}

/* What may be a stall can spend it all. Others leave a reserve, so that they never crowd it out. */
static __always_inline bool take_from_budget(struct stack_account *account, __u64 now,
					     bool may_be_stall, bool is_subject)
{
	__u64 limit = may_be_stall ? BUDGET_NS : is_subject ? BUDGET_NS * 2 / 3 : BUDGET_NS / 3;

	if (account->spent_until < now)
		account->spent_until = now;
	if (account->spent_until - now >= limit) {
		account->skipped++;
		return false;
	}
	account->spent_until += STACK_COST_NS;
	return true;
}

/* The schedule's own notes matter more, so a stack is skipped rather than fill their buffer. */
static __always_inline struct stack_note *begin_stack(struct stack_account *account, __u32 tid,
						      __u64 time, __u8 flags)
{
	struct stack_note *stack = bpf_ringbuf_query(&notes, BPF_RB_AVAIL_DATA) < notes_size / 2
					   ? bpf_ringbuf_reserve(&notes, sizeof(*stack), 0)
					   : NULL;

	if (!stack) {
		account->skipped++;
		return NULL;
	}
	stack->note = (struct note){.time = time,
				    .size = sizeof(*stack),
				    .cpu = bpf_get_smp_processor_id(),
				    .kind = NOTE_STACK,
				    .flags = flags};
	stack->tid = tid;
	stack->ticket = 0;
	stack->addresses[0] = 0;
	return stack;
}

static __always_inline void send_stack(struct stack_note *stack)
{
	bpf_ringbuf_submit(stack, are_notes_piling_up() ? BPF_RB_FORCE_WAKEUP : BPF_RB_NO_WAKEUP);
}

static __always_inline __u64 *owed_slot(__u32 tid)
{
	__u64 slot = tid;

	barrier_var(slot);
	return &owed_copies[slot % OWED_SLOTS];
}

/* Returns its ticket, or 0. The sleeps of one system call may share a copy. */
static __always_inline __u32 owe_copy(struct task_struct *task, __u32 tid)
{
	struct task_struct___with_rseq *registered = (void *)task;
	__u64 *owed = owed_slot(tid);

	if (!has_user_stack(task) ||
	    !(features.traces_switch_in ||
	      (bpf_core_field_exists(registered->rseq) && registered->rseq)))
		return 0;
	if ((__u32)*owed != tid)
		*owed = (__u64)next_ticket() << 32 | tid;
	return *owed >> 32;
}

static __noinline void take_stack_of_sleep(struct task_struct *task, __u64 sleeper, __u64 now)
{
	__u32 tid = task->pid;
	/* Without its own word, it fell asleep before the hooks were attached, or lost the slot. */
	bool is_known = body_tid(sleeper) == tid, is_subject = is_stack_subject(tid);
	__u64 length = is_known ? time_past_short(sleeper, now) + SHORT_SLEEP_NS : LONG_SLEEP_NS;
	bool in_d = is_known && (sleeper & SLEEPER_IN_D), is_long = in_d || length >= LONG_SLEEP_NS;
	struct stack_account *account = this_account();
	struct stack_note *stack;

	/* A kernel thread's other sleeps are its waits for work. A new thread has not slept. */
	if (!account || (!in_d && (task->flags & PF_KTHREAD || is_tracer(task))) ||
	    task->nvcsw == 0 || !(is_long || is_subject) ||
	    !take_from_budget(account, now, length >= STALL_NS && may_hold_up_work(sleeper),
			      is_subject))
		return;
	/* Just after its switch. */
	stack = begin_stack(account, tid, now + 1, is_long ? 0 : STACK_NOTE_ON_REQUEST);
	if (!stack)
		return;
	if (is_long) {
		stack->note.value = account->skipped - account->skipped_told;
		account->skipped_told = account->skipped;
	}
	if (is_subject)
		stack->ticket = owe_copy(task, tid);
	bpf_get_task_stack(task, stack->addresses, sizeof(stack->addresses), 0);
	send_stack(stack);
}

/* After a switch at that time. sleep is as read_sleep() gives it. */
static __always_inline void follow_sleeps(__u32 prev_tid, enum record_state state, __u32 sleep,
					  struct task_struct *next, __u32 next_tid, __u64 time)
{
	if (prev_tid)
		sleepers[tid_slot(prev_tid)] =
			sleeper_time(time +
				     (record_state_is_asleep(state) ? SHORT_SLEEP_NS : NEVER_NS)) |
			(state == RECORD_STATE_UNINTERRUPTIBLE ? SLEEPER_IN_D : 0) |
			(__u64)(sleep & 0xf) << TID_BITS | prev_tid;
	if (next_tid) {
		__u64 sleeper = sleepers[tid_slot(next_tid)];

		if (unlikely(time_past_short(sleeper, time) >= 0 || body_tid(sleeper) != next_tid))
			take_stack_of_sleep(next, sleeper, time);
	}
}

/* Returns its ticket, or 0. */
static __always_inline __u32 copy_now(void)
{
	__u32 ticket = next_ticket();

	return copy_user_stack(ticket) ? ticket : 0;
}

/* A global function, so that the verifier walks it once. */
__noinline int take_stack_of_release(__u32 tid, __u64 sleeper)
{
	struct task_struct *current = current_task();
	__u64 now;
	struct stack_account *account;
	struct stack_note *stack;

	if (body_tid(sleeper) != tid || !is_stack_subject(current->pid))
		return 0;
	now = bpf_ktime_get_boot_ns();
	account = this_account();
	if (time_past_short(sleeper, now) < (__s64)(STALL_NS - SHORT_SLEEP_NS) || !account ||
	    is_tracer(current) || !has_user_stack(current) ||
	    !take_from_budget(account, now, true, true))
		return 0;
	stack = begin_stack(account, current->pid, now, STACK_NOTE_WAKING | STACK_NOTE_ON_REQUEST);
	if (!stack)
		return 0;
	stack->note.value = tid;
	stack->ticket = copy_now();
	send_stack(stack);
	return 0;
}

/* The current thread is waking that one, with interrupts off. */
static __always_inline void follow_release(__u32 tid)
{
	__u64 sleeper;

	if (likely(!stack_request.is_on))
		return;
	sleeper = sleepers[tid_slot(tid)];
	if (may_hold_up_work(sleeper))
		take_stack_of_release(tid, sleeper);
}

/* The daemon runs this. It needs no CAP_SYSLOG, as /proc/kallsyms would. */
SEC("raw_tp")
int name_address(__u64 *arguments)
{
	bpf_snprintf(name_of_address, sizeof(name_of_address), address_format, &address_to_name,
		     sizeof(address_to_name));
	return 0;
}

/* On sched_exit_tp or rseq_update. Each fires in a thread soon after it has got a CPU. */
SEC("raw_tp")
int on_resuming(__u64 *arguments)
{
	__u32 tid = bpf_get_current_pid_tgid();
	__u64 *slot = owed_slot(tid), owed = *slot;

	if (unlikely((__u32)owed == tid && tid)) {
		*slot = 0;
		copy_user_stack(owed >> 32);
	}
	return 0;
}

/* A perf event would be finer, but Debian allows none without CAP_SYS_ADMIN. */
SEC("raw_tp/hrtimer_expire_exit")
int on_tick(__u64 *arguments)
{
	struct task_struct *current = current_task();
	struct stack_account *account = this_account();
	__u32 tid = current->pid, share = stack_request.tick_share;
	struct stack_note *stack;

	if (!account || !tid || !is_stack_subject(tid) ||
	    arguments[0] != (__u64)BPF_CORE_READ(current, se.cfs_rq, rq) + features.tick_distance)
		return 0;
	account->credit += share;
	if (account->credit < 0)
		return 0;
	/* An uneven step keeps the samples out of step with a program's own period. */
	account->credit -= share + bpf_get_prandom_u32() % (2 * (FULL_SHARE - share) + 1);

	stack = begin_stack(account, tid, bpf_ktime_get_boot_ns(),
			    STACK_NOTE_RUNNING | STACK_NOTE_ON_REQUEST);
	if (!stack)
		return 0;
	stack->note.value = stack_request.period_us;
	stack->ticket = copy_now();
	bpf_get_stack(arguments, stack->addresses, sizeof(stack->addresses), 0);
	send_stack(stack);
	return 0;
}

/* A new thread is what its parent is, until the daemon has seen its description. */
SEC("tp_btf/sched_wakeup_new")
int on_new_subject(__u64 *arguments)
{
	__u32 tid = ((struct task_struct *)arguments[0])->pid;

	if (is_stack_subject(bpf_get_current_pid_tgid()))
		__sync_fetch_and_or(subject_word(tid), 1ULL << tid % 64);
	else
		__sync_fetch_and_and(subject_word(tid), ~(1ULL << tid % 64));
	return 0;
}
#endif
