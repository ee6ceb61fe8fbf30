/* SPDX-License-Identifier: MIT */

#include "daemon/capture/kernel-stacks.h"

#include <fnmatch.h>

#include "base/clock.h"

#define ADDRESS_BITS 11
/* A module or a BPF program may be unloaded, and another put at its address. */
#define MAX_NAME_AGE (10 * NS_PER_SEC)

struct known_address {
	uint64_t address;
	char *name;
	bool enters_interrupt;
};

/* The outermost frame of an interrupt on x86-64, with FRED, under Xen, and on arm64. */
static bool enters_interrupt(const char *name)
{
	static const char *const patterns[] = {"asm_sysvec_*", "asm_common_interrupt",
					       "asm_fred_entrypoint_*",
					       "*exc_xen_hypervisor_callback", "el[01][ht]_64_irq"};

	for (size_t i = 0; i < ELEMENTS(patterns); i++)
		if (fnmatch(patterns[i], name, 0) == 0)
			return true;
	return false;
}

void kernel_stacks_forget(struct kernel_stacks *stacks)
{
	for (size_t i = 0; stacks->known && i < 1U << ADDRESS_BITS; i++)
		free(stacks->known[i].name);
	free(TAKE(stacks->known));
}

/* NULL without memory. */
static const struct known_address *look_up(struct kernel_stacks *stacks, uint64_t address)
{
	struct known_address *known =
		&stacks->known[address * UINT64_C(0x9e3779b97f4a7c15) >> (64 - ADDRESS_BITS)];
	const char *text;

	if (known->name && known->address == address)
		return known;
	text = stacks->name(stacks->userdata, address);
	/* For want of a symbol, the kernel prints the address. */
	if (!text || !*text || *text == '+' || strncmp(text, "0x", 2) == 0)
		text = UNKNOWN_FUNCTION;
	free(known->name);
	*known = (struct known_address){address, strndup(text, strcspn(text, "+"))};
	known->enters_interrupt = known->name && enters_interrupt(known->name);
	return known->name ? known : NULL;
}

struct stack *kernel_stack_from_note(struct kernel_stacks *stacks, const struct stack_note *note)
{
	/* A sample begins with the hook itself, and the tick that runs it. */
	bool is_in_tick = note->note.flags & STACK_NOTE_RUNNING;
	CLEANUP(bytes_done) struct bytes text = {};
	struct stack *stack = NULL;

	if (note->note.time > stacks->known_since + MAX_NAME_AGE) {
		kernel_stacks_forget(stacks);
		stacks->known_since = note->note.time;
	}
	stacks->known = stacks->known ?: calloc(1U << ADDRESS_BITS, sizeof(*stacks->known));
	if (!stacks->known)
		return NULL;
	for (size_t i = 0; i < MAX_KERNEL_FRAMES && note->addresses[i]; i++) {
		/* The first after the tick's was interrupted, and is no return address. */
		const struct known_address *known = look_up(
			stacks, note->addresses[i] + ((note->note.flags & STACK_NOTE_RUNNING) &&
						      !is_in_tick && text.size == 0));

		if (!known)
			return NULL;
		if (!is_in_tick)
			stack_text_add(&text, known->name, KERNEL_MODULE);
		is_in_tick &= !known->enters_interrupt;
	}
	return text.failed || stack_new(text.data, text.size, &stack) < 0 ? NULL : stack;
}
