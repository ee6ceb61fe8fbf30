/* SPDX-License-Identifier: MIT */

#include "daemon/capture/frequency.h"

#include "base/io.h"

void report_frequencies(const char *root, struct repair *out)
{
	const struct topology *topology = out->state.topology;

	for (size_t i = 0; topology && i < topology->n_cpus; i++) {
		uint16_t cpu = topology->cpus[i].cpu;
		char text[32];
		int64_t khz;

		/* An idle CPU's says nothing about any thread's speed. */
		if (out->state.cpus[cpu].current != 0 &&
		    read_attribute(text, sizeof(text),
				   "%s/sys/devices/system/cpu/cpu%u/cpufreq/scaling_cur_freq", root,
				   cpu) > 0 &&
		    parse_integer(text, &khz) == 0 && khz > 0)
			repair_add(out,
				   (struct event){.kind = EVENT_FREQUENCY, .cpu = cpu, .khz = khz});
	}
}
