/* SPDX-License-Identifier: MIT */

#include "model/cpu-mask.h"

#include <ctype.h>
#include <errno.h>

int cpu_mask_parse(const char *text, struct cpu_mask *ret)
{
	struct cpu_mask mask = {};
	char *end;

	for (; isdigit(*text); text = end + (*end == ',')) {
		unsigned long first = strtoul(text, &end, 10), last = first;

		if (end[0] == '-' && isdigit(end[1]))
			last = strtoul(end + 1, &end, 10);
		if (first > last || last >= MAX_CPUS)
			return -ERANGE;
		for (unsigned long cpu = first; cpu <= last; cpu++)
			mask.words[cpu / 64] |= UINT64_C(1) << cpu % 64;
	}
	if (*text && *text != '\n')
		return -EINVAL;
	*ret = mask;
	return 0;
}

int32_t cpu_mask_position(const struct cpu_mask *mask, unsigned cpu)
{
	int32_t position = 0;

	for (unsigned earlier = 0; earlier < cpu; earlier++)
		position += cpu_mask_has(mask, earlier);
	return position;
}
