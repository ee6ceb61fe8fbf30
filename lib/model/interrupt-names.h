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

/* Never NO_INTERRUPT. Once the table is full, a new name gets the number of "other". */
uint16_t interrupt_number(const char *name, size_t size);
const char *interrupt_name(uint16_t number);
