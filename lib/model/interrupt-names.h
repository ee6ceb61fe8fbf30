/* SPDX-License-Identifier: MIT */
#pragma once

/*
 * Interrupts' names as small numbers, so that their events point to nothing. There are few, so the
 * whole process shares one table that only grows. Any thread may use it.
 */

#include <stddef.h>
#include <stdint.h>

#define MAX_INTERRUPT_NAMES 8192
#define NO_INTERRUPT 0

/* In ftrace text, this line says that both ends of every interrupt are there. */
#define INTERRUPTS_COMMENT "# recorded by tracerd: hardirq softirq"

/* By the kernel's number, which it keeps as in /proc/softirqs for the sake of tools. */
#define N_SOFT_INTERRUPTS 10
extern const char *const soft_interrupt_names[N_SOFT_INTERRUPTS];

/* Never NO_INTERRUPT. Once the table is full, a new name gets the number of "other". */
uint16_t interrupt_number(const char *name, size_t size);
const char *interrupt_name(uint16_t number);
