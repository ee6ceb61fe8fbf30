/* SPDX-License-Identifier: MIT */
#pragma once

/* The hooks of the irq category, which are attached only while somebody wants it. */

#include "transport.bpf.h"

/* The address of the name that each slot last stood for. The daemon clears it at each attach. */
__u64 device_names[DEVICE_SLOTS] = {};

static __always_inline int send_interrupt(enum interrupt_source source, bool begins, __u64 number)
{
	__u32 cpu = bpf_get_smp_processor_id();
	struct cpu_control *control = bpf_map_lookup_elem(&controls, &cpu);

	if (control)
		send_record(cpu, control, record_tag(RECORD_INTERRUPT, 0),
			    record_body(source | (begins ? RECORD_BEGINS : 0), 0, 0, number));
	return 0;
}

static __noinline int send_vector(__u64 vector)
{
	return send_interrupt(INTERRUPT_VECTOR, true, vector);
}

SEC("tp_btf/irq_handler_entry")
int on_device_entry(__u64 *arguments)
{
	struct irqaction *action = (void *)arguments[1];
	/* Read as a number, since most verifiers forbid arithmetic on a pointer. */
	__u64 name = (__u64)BPF_CORE_READ(action, name), slot = name * 0x9e3779b97f4a7c15 >> 40;
	struct device_note device = {};

	barrier_var(slot);
	slot %= DEVICE_SLOTS;
	if (unlikely(device_names[slot] != name)) {
		device.note.time = bpf_ktime_get_boot_ns();
		device.note.value = slot;
		device.note.size = sizeof(device);
		device.note.kind = NOTE_DEVICE;
		bpf_probe_read_kernel_str(device.name, sizeof(device.name), (const void *)name);
		if (send_note(&device.note, sizeof(device), false))
			device_names[slot] = name;
	}
	return send_interrupt(INTERRUPT_DEVICE, true, slot);
}

/* Hard interrupts do not nest, so one program serves every kind. */
SEC("raw_tp")
int on_hard_exit(void *context)
{
	return send_interrupt(INTERRUPT_DEVICE, false, 0);
}

SEC("raw_tp")
int on_soft_entry(__u64 *arguments)
{
	return send_interrupt(INTERRUPT_SOFT, true, arguments[0] & 0xff);
}

SEC("raw_tp")
int on_soft_exit(void *context)
{
	return send_interrupt(INTERRUPT_SOFT, false, 0);
}

/* On x86-64, the timer and the calls between CPUs do not pass through a device's handler. */
#define VECTOR_HOOK(name, vector) \
	SEC("raw_tp") int on_##name(void *context) \
	{ \
		return send_vector(vector); \
	}

VECTOR_HOOK(local_timer, VECTOR_LOCAL_TIMER)
VECTOR_HOOK(reschedule, VECTOR_RESCHEDULE)
VECTOR_HOOK(call_function, VECTOR_CALL_FUNCTION)
VECTOR_HOOK(irq_work, VECTOR_IRQ_WORK)
