/* SPDX-License-Identifier: MIT */
#pragma once

/* The sentences that follow the verdict. Each ends its lines, and may have none. */

#include "client/commands/why/answer.h"

/* Who was chosen, and how their time divides. */
void print_victim(const struct answer *answer, FILE *out);
/* Steal time and frequency. */
void print_speed(const struct answer *answer, FILE *out);
/* The thread that waited most need not be the one that was held up longest. */
void print_stall_elsewhere(const struct answer *answer, FILE *out);
