/* SPDX-License-Identifier: MIT */

#include "model/interrupt-names.h"

#include <pthread.h>
#include <string.h>

#include "base/macros.h"
#include "base/text.h"

#define OTHER 1
#define MAX_NAME_SIZE 64

const char *const soft_interrupt_names[N_SOFT_INTERRUPTS] = {
	"HI",       "TIMER",   "NET_TX", "NET_RX",  "BLOCK",
	"IRQ_POLL", "TASKLET", "SCHED",  "HRTIMER", "RCU"};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static const char *names[MAX_INTERRUPT_NAMES];
static uint16_t count = OTHER + 1;

uint16_t interrupt_number(const char *name, size_t size)
{
	CLEANUP(free) char *text = utf8_dup(name, MIN(size, MAX_NAME_SIZE));
	uint16_t number = OTHER + 1;

	if (!text || !*text)
		return OTHER;
	pthread_mutex_lock(&lock);
	while (number < count && strcmp(names[number], text) != 0)
		number++;
	if (number == MAX_INTERRUPT_NAMES)
		number = OTHER;
	else if (number == count)
		names[count++] = TAKE(text);
	pthread_mutex_unlock(&lock);
	return number;
}

const char *interrupt_name(uint16_t number)
{
	return names[number] ?: "other";
}
