/* SPDX-License-Identifier: MIT */

#include "daemon/capture/features.h"
#include "daemon/capture/machine.h"
#include "tests/unit/unit.h"

#define CPU "sys/devices/system/cpu/cpu%u/"

DEFINE_CLEANUP(struct btf *, btf__free)

TEST(cpu_lists)
{
	struct cpu_mask mask;

	ck_ok(cpu_mask_parse("0-4,6,8,127-128", &mask));
	ck_assert(mask.words[0] == 0x15f && mask.words[1] == UINT64_C(1) << 63 &&
		  mask.words[2] == 1);
	ck_assert_int_eq(cpu_mask_parse("0-8192", &mask), -ERANGE);
	ck_assert_int_eq(cpu_mask_parse("3-1", &mask), -ERANGE);
	ck_assert_int_eq(cpu_mask_parse("1-", &mask), -EINVAL);
}

TEST(the_topology_of_an_arm_machine_with_holes)
{
	CLEANUP(topology_unref) struct topology *topology = NULL, *copy = NULL;
	CLEANUP(json_object_put) json_object *json = NULL;
	const struct cpu_place expected[] = {{6, -1, -1, -1, -1, -1, -1}, {70, 1, 12, -1, 3, 1, 4}};
	struct cpu_mask online;

	make_file(
		"processor\t: 0\nCPU implementer\t: 0x41\nCPU architecture: 8\nCPU part\t: 0xd0c\n"
		"CPU revision\t: 1\n\nCPU part\t: 0xd03\n",
		"proc/cpuinfo");
	make_file("1\n", CPU "topology/physical_package_id", 70);
	make_file("-1\n", CPU "topology/die_id", 70);
	make_file("3\n", CPU "topology/core_id", 70);
	make_file("6,70\n", CPU "topology/thread_siblings_list", 70);
	make_file("", CPU "node12/cpulist", 70);
	make_file("1\n", CPU "cache/index0/level", 70);
	make_file("6,70\n", CPU "cache/index0/shared_cpu_list", 70);
	make_file("3\n", CPU "cache/index1/level", 70);
	make_file("4-7,68-71\n", CPU "cache/index1/shared_cpu_list", 70);
	ck_ok(cpu_mask_parse("6,70", &online));
	ck_ok(machine_read_topology(scratch_directory(), &online, &topology));

	json = topology_to_json(topology);
	ck_ok(topology_from_json(json, &copy));
	ck_assert_str_eq(copy->vendor, "0x41");
	ck_assert(copy->family == 8 && copy->model == 0xd0c && copy->stepping == 1 &&
		  copy->n_cpus == 2);
	ck_assert_int_eq(memcmp(copy->cpus, expected, sizeof(expected)), 0);
}

/* Two clusters of two cores with two threads each. */
static struct topology *clusters(bool core_ids_restart)
{
	struct topology *topology = NULL;
	struct cpu_mask online;
	char text[16];

	for (unsigned cpu = 0; cpu < 8; cpu++) {
		make_file("0\n", CPU "topology/physical_package_id", cpu);
		sprintf(text, "%u\n", core_ids_restart ? cpu / 2 % 2 : cpu / 2);
		make_file(text, CPU "topology/core_id", cpu);
		sprintf(text, "%u-%u\n", cpu / 2 * 2, cpu / 2 * 2 + 1);
		make_file(text, CPU "topology/thread_siblings_list", cpu);
	}
	ck_ok(cpu_mask_parse("0-7", &online));
	ck_ok(machine_read_topology(scratch_directory(), &online, &topology));
	return topology;
}

TEST(only_siblings_share_a_core)
{
	CLEANUP(topology_unref) struct topology *plain = clusters(false), *mended = clusters(true);

	for (int a = 0; a < 8; a++) {
		ck_assert_int_eq(plain->cpus[a].core, a / 2);
		for (int b = 0; b < 8; b++)
			ck_assert(cpus_share_core(&mended->cpus[a], &mended->cpus[b]) ==
				  (a / 2 == b / 2));
	}
}

/* A kernel whose ring buffer's lock is a struct with that member. */
static int safety_with_lock(const char *member)
{
	CLEANUP(btf__free) struct btf *btf = btf__new_empty();
	int integer = btf__add_int(btf, "int", 4, BTF_INT_SIGNED),
	    lock = btf__add_struct(btf, "spinlock", 4);

	btf__add_field(btf, member, integer, 0, 0);
	lock = btf__add_typedef(btf, "spinlock_t", lock);
	btf__add_struct(btf, "bpf_ringbuf", 4);
	btf__add_field(btf, "spinlock", lock, 0, 0);
	return kernel_check_safety(btf);
}

TEST(a_ring_buffer_whose_lock_may_sleep_is_refused)
{
	ck_assert_int_eq(safety_with_lock("lock"), ERROR_SLEEPING_RING_LOCK);
	ck_assert_int_eq(safety_with_lock("rlock"), 0);
	ck_assert_int_eq(safety_with_lock("raw_lock"), 0);
}

/* A kernel whose sched_switch has that many parameters, with these per-CPU variables 64 apart. */
static struct kernel_features probe(int n_parameters, const char *const *variables)
{
	CLEANUP(btf__free) struct btf *btf = btf__new_empty();
	int integer = btf__add_int(btf, "int", 4, BTF_INT_SIGNED), type, first = 0, count = 0;

	type = btf__add_func_proto(btf, 0);
	while (n_parameters-- > 0)
		btf__add_func_param(btf, NULL, integer);
	btf__add_typedef(btf, "btf_trace_sched_switch", btf__add_ptr(btf, type));

	type = btf__add_struct(btf, NULL, 12);
	btf__add_field(btf, "preempt_count", integer, 64, 0);
	btf__add_struct(btf, "pcpu_hot", 64);
	btf__add_field(btf, NULL, type, 0, 0);

	for (; variables[count]; count++) {
		type = btf__add_var(btf, variables[count], BTF_VAR_GLOBAL_ALLOCATED, integer);
		first = first ?: type;
	}
	btf__add_datasec(btf, ".data..percpu", 4096);
	for (int i = 0; i < count; i++)
		ck_ok(btf__add_datasec_var_info(btf, first + i, 64 * i, 4));
	return kernel_features_probe(btf);
}

TEST(kernel_features_come_from_btf)
{
	struct kernel_features f = probe(4, (const char *[]){"__preempt_count", "runqueues", NULL});

	ck_assert(!f.switch_has_state && f.preempt_count_distance == -64 &&
		  f.hardirq_mask == 0xf0000);
	f = probe(5, (const char *[]){"runqueues", "pcpu_hot", NULL});
	ck_assert(f.switch_has_state && f.preempt_count_distance == 72);
	f = probe(5, (const char *[]){"local_interrupt_disable_state", "__preempt_count", NULL});
	ck_assert(f.preempt_count_distance == 0 && f.hardirq_mask == 0xf000000);
}
