/* SPDX-License-Identifier: MIT */
#pragma once

/* From what the irq hooks send to the numbers of interrupts' names. */

#include "bpf/records.h"
#include "model/interrupt-names.h"

#define MAX_SOFTIRQS 16

/* Starts out as zeros. */
struct interrupt_table {
	uint16_t soft[MAX_SOFTIRQS], vectors[N_VECTORS], devices[DEVICE_SLOTS];
};

void interrupt_table_take_note(struct interrupt_table *table, const struct device_note *note);
/* For the body of a RECORD_INTERRUPT that begins one. */
uint16_t interrupt_table_find(struct interrupt_table *table, uint64_t body);
