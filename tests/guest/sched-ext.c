/* SPDX-License-Identifier: MIT */

/* A sched_ext scheduler that decides nothing, which makes it one queue for all CPUs. */

#define IN_SECTION(name) __attribute__((section(name), used))

struct sched_ext_ops {
	void (*enable)(void *task);
	char name[128];
};

IN_SECTION("license") char LICENSE[] = "Dual MIT/GPL";

/* libbpf 1.1 cannot load one that has no program. */
void enable(void *task);
IN_SECTION("struct_ops/enable") void enable(void *task)
{
}

IN_SECTION(".struct_ops") struct sched_ext_ops fifo = {enable, "fifo"};
