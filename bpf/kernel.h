/* SPDX-License-Identifier: MIT */
#pragma once

/* The few kernel fields that the programs read. CO-RE finds them by name when loading. */

#include <linux/types.h>
#include <stdbool.h>

#define TASK_RUNNING 0x0000
#define TASK_INTERRUPTIBLE 0x0001
#define TASK_STOPPED 0x0004
#define TASK_TRACED 0x0008
#define EXIT_ZOMBIE 0x0020
#define TASK_PARKED 0x0040
#define TASK_DEAD 0x0080
#define TASK_WAKING 0x0200
#define TASK_NOLOAD 0x0400
#define TASK_FROZEN 0x8000

#define PF_EXITING 0x00000004
#define PF_IO_WORKER 0x00000010
#define PF_KTHREAD 0x00200000
#define TS_COMPAT 0x0002 /* x86-64 */
#define TASK_SIZE_32 (1ULL << 32)
#define TIF_32BIT_MASK (1 << 22) /* arm64 */
#define CSD_TYPE_MASK 0xf0
#define CSD_TYPE_TTWU 0x30
#define SERVING_SOFTIRQ 0x100
#define MAX_RT_PRIO 100
#define PAGE_SIZE 4096 /* x86-64 */

enum cgroup_subsys_id {
	cpu_cgrp_id,
};

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct kernfs_node {
	const char *name;
	unsigned int hash; /* of the name */
	__u64 id;
};

struct list_head {
	struct list_head *next;
};

struct cgroup_root {
	unsigned int subsys_mask;
	int hierarchy_id;
	char name[64];
};

struct cgroup_subsys_state {
	struct cgroup *cgroup;
	struct cgroup_subsys_state *parent;
};

struct cgroup {
	struct cgroup_subsys_state self;
	struct kernfs_node *kn;
	struct cgroup_root *root;
	int level;
};

struct css_set {
	struct cgroup *dfl_cgrp;
	struct list_head cgrp_links;
};

struct cgrp_cset_link {
	struct cgroup *cgrp;
	struct list_head cgrp_link;
};

struct rt_rq {
	int rt_throttled;
};

struct rq {
	int cpu;
	struct rt_rq rt;
	struct task_struct *stop;
	__u64 clock_pelt;
	unsigned long lost_idle_time;
	__u64 prev_steal_time;
};

struct task_group {
	struct cgroup_subsys_state css;
};

struct cfs_rq {
	struct rq *rq;
	struct task_group *tg;
	int runtime_enabled, throttle_count;
	__u64 throttled_clock_pelt, throttled_clock_pelt_time;
	bool pelt_clock_throttled : 1;
};

struct irqaction {
	const char *name;
};

struct sched_entity {
	struct sched_entity *parent;
	struct cfs_rq *cfs_rq;
};

struct sched_rt_entity {
	struct rt_rq *rt_rq;
};

struct hrtimer {
	__s64 _softexpires;
};

struct sched_dl_entity {
	unsigned int dl_throttled : 1;
	struct hrtimer dl_timer;
};

struct vm_struct {
	unsigned int nr_pages;
};

struct signal_struct {
	int nr_threads;
};

/* Any type that begins with a word would do; see read_word(). */
struct range {
	__u64 start;
};

struct inode {
	unsigned short i_mode;
};

struct file {
	struct inode *f_inode;
	void *private_data;
};

struct fdtable {
	unsigned int max_fds;
	struct file **fd;
};

struct files_struct {
	struct fdtable *fdt;
};

struct sock_common {
	unsigned short skc_family;
};

struct sock {
	struct sock_common __sk_common;
	__u32 sk_max_ack_backlog;
};

struct socket {
	short type;
	struct sock *sk;
};

struct unix_sock {
	struct unix_address *addr;
	struct sock *peer;
};

struct pt_regs {
	/* x86-64 */
	unsigned long orig_ax, ax, bx, cx, dx, si, di, bp, r8, r9, r10, r11, r12, r13, r14, r15, ip;
	/* arm64 */
	__u64 regs[31], orig_x0, pc;
	__s32 syscallno;
	__u64 sp; /* both */
};

struct __call_single_node {
	unsigned int u_flags;
};

struct thread_info {
	unsigned long flags;
	__u32 status; /* x86-64 */
	__u32 cpu;
	__u64 preempt_count; /* arm64 */
};

struct thread_struct {
	unsigned long fsbase; /* x86-64 */
	struct {
		unsigned long tp_value;
	} uw; /* arm64 */
};

struct mm_struct {
	unsigned long start_code, start_stack, exec_vm;
};

struct upid {
	int nr;
	struct pid_namespace *ns;
};

struct pid {
	unsigned int level;
	struct upid numbers[1];
};

struct task_struct {
	struct thread_info thread_info;
	unsigned int __state;
	unsigned int flags;
	int prio;
	struct sched_entity se;
	struct sched_rt_entity rt;
	struct sched_dl_entity dl;
	int softirq_disable_cnt; /* PREEMPT_RT */
	void *stack;
	struct vm_struct *stack_vm_area;
	int exit_state;
	unsigned int sched_contributes_to_load : 1, in_iowait : 1, in_memstall : 1, frozen : 1;
	unsigned int in_execve : 1;
	unsigned long nvcsw;
	struct mm_struct *mm;
	struct thread_struct thread;
	struct __call_single_node wake_entry;
	struct reclaim_state *reclaim_state;
	struct mutex *blocked_on;
	struct files_struct *files;
	struct task_struct *real_parent;
	int pid, tgid;
	struct task_struct *group_leader;
	struct pid *thread_pid;
	__u64 start_boottime;
	char comm[16];
	struct signal_struct *signal;
	struct css_set *cgroups;
};

/* Where these were before they were renamed or moved. */
struct task_struct___old {
	long state;
	unsigned int cpu;
};

struct task_struct___with_rseq {
	struct rseq *rseq;
};

struct bpf_iter_meta {
	struct seq_file *seq;
};

struct bpf_iter__task {
	struct bpf_iter_meta *meta;
	struct task_struct *task;
};

#pragma clang attribute pop
