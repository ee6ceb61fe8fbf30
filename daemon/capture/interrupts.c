/* SPDX-License-Identifier: MIT */

#include "daemon/capture/interrupts.h"

#include <string.h>

#include "base/macros.h"

static const char *const vector_names[N_VECTORS] = {
	[VECTOR_LOCAL_TIMER] = "local_timer",
	[VECTOR_RESCHEDULE] = "reschedule",
	[VECTOR_CALL_FUNCTION] = "call_function",
	[VECTOR_IRQ_WORK] = "irq_work",
};

void interrupt_table_take_note(struct interrupt_table *table, const struct device_note *note)
{
	table->devices[note->note.value % DEVICE_SLOTS] =
		interrupt_number(note->name, strnlen(note->name, sizeof(note->name)));
}

static uint16_t cached(uint16_t *number, const char *name)
{
	if (unlikely(*number == NO_INTERRUPT))
		*number = interrupt_number(name ?: "", strlen(name ?: ""));
	return *number;
}

uint16_t interrupt_table_find(struct interrupt_table *table, uint64_t body)
{
	unsigned index = body_extra(body);

	switch (body_detail(body) & RECORD_SOURCE_MASK) {
	case INTERRUPT_SOFT:
		return cached(&table->soft[index % MAX_SOFTIRQS],
			      index < N_SOFT_INTERRUPTS ? soft_interrupt_names[index] : NULL);
	case INTERRUPT_VECTOR:
		return cached(&table->vectors[index % N_VECTORS], vector_names[index % N_VECTORS]);
	default:
		return cached(&table->devices[index % DEVICE_SLOTS], NULL);
	}
}
