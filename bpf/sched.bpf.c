/* SPDX-License-Identifier: MIT */

/* The hooks. Every nanosecond in the first three is paid by each context switch on the host. */

#include "budget.bpf.h"
#include "interrupts.bpf.h"
#include "stacks.bpf.h"
#include "steal.bpf.h"
#include "throttle.bpf.h"
#include "waker.bpf.h"

#define MIN_SUSPEND_NS 1000000

char LICENSE[] SEC("license") = "Dual MIT/GPL";

/*
 * sched_wakeup may fire on the target CPU, so an earlier hook leaves the waker here: the body of
 * the wakeup's record without its CPU. The tid in it guards against collisions.
 */
__u64 wakers[TID_SLOTS] = {};

/* As of the last step of a suspend or resume. */
__u64 power_step_time = 0, time_asleep = 0;

static __always_inline volatile __u64 *waker_slot(__u32 tid)
{
	return &wakers[tid_slot(tid)];
}

static __always_inline void send_from_this_cpu(enum record_kind kind, struct task_struct *task,
					       __u64 body)
{
	__u32 cpu = bpf_get_smp_processor_id();
	struct cpu_control *control = bpf_map_lookup_elem(&controls, &cpu);

	if (control)
		send_record(cpu, control, record_tag(kind, pack_priority(task->prio)), body);
}

SEC("tp_btf/sched_switch")
int on_switch(__u64 *arguments)
{
	struct task_struct *prev = (void *)arguments[1], *next = (void *)arguments[2];
	__u32 cpu = bpf_get_smp_processor_id();
	struct cpu_control *control = bpf_map_lookup_elem(&controls, &cpu);
	__u32 prev_tid = prev->pid, next_tid = next->pid;
	enum record_state state;
	__u8 next_priority;
	__u32 sleep = 0;
	__u64 time;

	if (!control)
		return 0;

	/* An exec by a thread other than the leader swaps their tids, even while they run. */
	if (unlikely(prev_tid != control->current) && prev_tid != 0)
		mark_undescribed(prev_tid);
	describe_if_new(prev, prev_tid);
	describe_if_new(next, next_tid);
	if (prev_tid)
		check_throttling(prev, WORKSPACE_INTERRUPTS_OFF);
	if (next_tid)
		check_throttling(next, WORKSPACE_INTERRUPTS_OFF);

	/* Any earlier, and the verifier would walk all of the above once for each state. */
	state = outgoing_state(arguments, prev);
	if (record_state_is_asleep(state))
		sleep = read_sleep(prev, state);
	next_priority = pack_priority(next->prio);
	time = send_record(cpu, control, record_tag(RECORD_SWITCH, pack_priority(prev->prio)),
			   record_body(sleep >> 8 ?: state, prev_tid, next_tid,
				       next_priority | (sleep & 0xff) << RECORD_SLEEP_SHIFT));
	control->current = next_tid;
	control->current_priority = next_priority;
	follow_sleeps(prev_tid, state, sleep, next, next_tid, time);

	if (state == RECORD_STATE_RUNNABLE || state == RECORD_STATE_PREEMPTED)
		check_budget(prev, next);
	if (unlikely(state == RECORD_STATE_ZOMBIE || state == RECORD_STATE_DEAD))
		mark_undescribed(prev_tid);
	return 0;
}

static __always_inline __u64 find_waker_of(struct task_struct *task, enum record_waker context)
{
	enum call_class class = read_call(task).class;

	return find_waker(context, task, task->pid, class == CALL_POLL || class == CALL_RING);
}

/* Only for a kernel without csd_queue_cpu, which fires far less often than this. */
SEC("tp_btf/sched_waking")
int on_waking(__u64 *arguments)
{
	struct task_struct *task = (void *)arguments[0], *current = current_task();

	/* A thread that wakes itself never waited, and may have interrupts on. */
	if (task != current)
		*waker_slot(task->pid) = find_waker_of(task, current_context(current));
	return 0;
}

/* A wakeup is handed to another CPU as a function call, whose node is embedded in the task. */
SEC("raw_tp/csd_queue_cpu")
int on_queueing(__u64 *arguments)
{
	struct __call_single_node *call = (void *)arguments[3];
	struct task_struct *task;
	__u32 tid;

	if ((BPF_CORE_READ(call, u_flags) & CSD_TYPE_MASK) != CSD_TYPE_TTWU)
		return 0;
	task = (void *)((char *)call - bpf_core_field_offset(struct task_struct, wake_entry));
	tid = BPF_CORE_READ(task, pid);
	*waker_slot(tid) = find_waker(current_context(current_task()), task, tid, true);
	return 0;
}

SEC("raw_tp/netif_rx")
int on_local_packet(void *context)
{
	note_sender(current_task());
	return 0;
}

static __always_inline __u64 take_waker(struct task_struct *task, struct task_struct *current)
{
	enum record_waker context =
		features.traces_queueing ? current_context(current) : RECORD_WAKER_UNKNOWN;
	__u32 tid = task->pid;
	__u64 body;

	/* Only an interrupt or a kernel thread takes a call from another CPU. */
	if (context != RECORD_WAKER_THREAD || FIELD(current, flags) & PF_KTHREAD) {
		body = *waker_slot(tid);
		if (body_tid(body) == tid) {
			*waker_slot(tid) = 0;
			return body;
		}
	}
	return features.traces_queueing ? find_waker_of(task, context)
					: record_body(RECORD_WAKER_UNKNOWN, tid, 0, 0);
}

SEC("tp_btf/sched_wakeup")
int on_wakeup(__u64 *arguments)
{
	struct task_struct *task = (void *)arguments[0], *current = current_task();
	__u32 tid = task->pid;
	__u64 body;

	if (task == current)
		return 0;
	body = take_waker(task, current);
	describe_if_new(task, tid);
	check_throttling(task, WORKSPACE_INTERRUPTS_OFF);
	send_from_this_cpu(RECORD_WAKEUP, task, body | (__u64)task_cpu(task) << BODY_EXTRA_SHIFT);
	check_budget(task, NULL);
	return 0;
}

SEC("tp_btf/sched_wakeup_new")
int on_wakeup_new(__u64 *arguments)
{
	struct task_struct *task = (void *)arguments[0], *parent = current_task();

	describe_if_new(parent, FIELD(parent, pid));
	describe(task, WORKSPACE_INTERRUPTS_OFF);
	check_throttling(task, WORKSPACE_INTERRUPTS_OFF);
	send_from_this_cpu(RECORD_WAKEUP, task,
			   record_body(RECORD_WAKER_THREAD | RECORD_NEW_THREAD, task->pid,
				       FIELD(parent, pid), task_cpu(task)));
	return 0;
}

SEC("tp_btf/sched_migrate_task")
int on_migration(__u64 *arguments)
{
	struct task_struct *task = (void *)arguments[0];
	__u32 from = task_cpu(task), to = arguments[1];

	if (from == to)
		return 0;
	describe_if_new(task, task->pid);
	/* A thread that is moved as it wakes has not waited, and its old queue is not locked. */
	if (task_state(task) != TASK_WAKING)
		check_throttling(task, WORKSPACE_INTERRUPTS_OFF);
	send_from_this_cpu(RECORD_MIGRATION, task, record_body(0, task->pid, from, to));
	return 0;
}

SEC("tp_btf/task_rename")
int on_rename(__u64 *arguments)
{
	struct task_struct *task = (void *)arguments[0];
	struct thread_note *thread;

	if (task->pid == 0)
		return 0;
	thread = draft_thread(task, NULL, WORKSPACE_RENAME);
	if (!thread)
		return 0;

	/* The task still has its old name. */
	bpf_probe_read_kernel_str(thread->name, COMM_SIZE, (const void *)arguments[1]);
	if (thread->tid == thread->pid)
		__builtin_memcpy(thread->process_name, thread->name, COMM_SIZE);
	send_thread(thread);
	return 0;
}

SEC("tp_btf/cgroup_attach_task")
int on_cgroup_move(__u64 *arguments)
{
	struct cgroup *cgroup = BPF_CORE_READ((struct cgroup *)arguments[0], self.cgroup);
	struct task_struct *task = (void *)arguments[2];
	struct thread_note *thread = draft_thread(task, cgroup, WORKSPACE_CGROUP);
	bool with_others;

	/* Most hierarchies of cgroup v1 do not count. */
	if (!thread ||
	    (thread->note.value != cgroup_id(cgroup) && !is_v1_with_cpu(root_of(cgroup))))
		return 0;
	/* Not before that call: Linux 5.10 then loses the flag. */
	with_others = (bool)arguments[3] && task->signal->nr_threads > 1;
	if (with_others)
		thread->note.flags |= THREAD_NOTE_PROCESS_MOVED;
	if (!send_thread(thread) && with_others)
		__sync_fetch_and_add(&lost_process_moves, 1);
	return 0;
}

static __always_inline void report_running(struct task_struct *current)
{
	__u32 cpu = bpf_get_smp_processor_id();
	struct cpu_control *control = bpf_map_lookup_elem(&controls, &cpu);

	if (!control)
		return;
	control->current = FIELD(current, pid);
	control->current_priority = pack_priority(FIELD(current, prio));
	send_record_as_note(record_tag(RECORD_RUNNING, pack_priority(FIELD(current, prio))),
			    record_body(0, FIELD(current, pid), 0, 0), false);
}

/* The rename that is part of every exec has described the thread under its new tid already. */
SEC("tp_btf/sched_process_exec")
int on_exec(__u64 *arguments)
{
	struct task_struct *task = (void *)arguments[0];
	int old_tid = (int)arguments[1];

	if (old_tid != task->pid) {
		mark_undescribed(old_tid);
		report_running(task);
	}
	return 0;
}

/* Boot time jumps ahead of monotonic time between two steps, whichever kind of sleep it was. */
SEC("tp_btf/suspend_resume")
int on_power_step(__u64 *arguments)
{
	__u64 monotonic = bpf_ktime_get_ns(), now = bpf_ktime_get_boot_ns();
	struct note note = {
		.time = power_step_time,
		.value = now,
		.size = sizeof(note),
		.kind = NOTE_SUSPEND,
	};

	if (power_step_time && now - monotonic > time_asleep + MIN_SUSPEND_NS)
		send_note(&note, sizeof(note), true);
	power_step_time = now;
	time_asleep = now - monotonic;
	return 0;
}

/* The daemon runs this once on each CPU after attaching. It sees through PID namespaces. */
SEC("raw_tp")
int survey_cpu(void *context)
{
	struct task_struct *current = current_task();

	describe(current, WORKSPACE_SURVEY);
	report_running(current);
	return 0;
}

/* The daemon runs this once, as itself. */
SEC("raw_tp")
int locate_daemon(void *context)
{
	struct task_struct *current = (void *)bpf_get_current_task();
	struct pid *pid = BPF_CORE_READ(current, thread_pid);
	struct upid *name;

	daemon_level = BPF_CORE_READ(pid, level);
	name = name_at_level(pid, daemon_level);
	daemon_namespace = (__u64)BPF_CORE_READ(name, ns);
	return 0;
}

SEC("iter/task")
int survey_tasks(struct bpf_iter__task *context)
{
	struct task_struct *task = context->task;
	struct thread_note *thread;

	if (!task || task->exit_state)
		return 0;
	if (task_state(task) == TASK_RUNNING)
		check_throttling(task, WORKSPACE_SURVEY);
	thread = draft_thread(task, NULL, WORKSPACE_SURVEY);
	if (!thread)
		return 0;
	if (task_state(task) == TASK_RUNNING) {
		thread->note.flags |= THREAD_NOTE_RUNNABLE;
	} else {
		__u32 sleep = read_sleep(task, sleeping_state(task, task_state(task)));

		thread->sleep_kind = sleep;
		thread->futex = sleep >> 8;
	}
	if (bpf_seq_write(context->meta->seq, thread, workspace_size(&thread->note)) == 0)
		mark_described(thread->tid);
	return 0;
}
