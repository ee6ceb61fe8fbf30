/* SPDX-License-Identifier: MIT */
#pragma once

/* The bundles of kernel events in a Perfetto trace, each of which is from one CPU. */

#include "base/id-table.h"
#include "import/protobuf/formats.h"

struct bundle_cpu {
	uint32_t sequence; /* that its bundles come in */
	bool has_bundles;
	bool runs_per_cpu_thread; /* as far as the name in its last compact switch tells */
};

struct bundles {
	struct recording *recording;
	struct id_table symbols; /* of the kernel's functions */
	/*
	 * Boot time less the time of the events; only if they are on another clock, and a bundle
	 * says so.
	 */
	bool is_on_other_clock, has_offset;
	uint64_t offset;
	unsigned n_cpus; /* one more than the highest that has bundles */
	struct bundle_cpu cpus[MAX_CPUS];
};

void bundles_init(struct bundles *bundles, struct recording *recording);
void bundles_done(struct bundles *bundles);

int bundles_take(struct bundles *bundles, struct cursor bundle, uint32_t sequence);
/* Packets of that sequence have been lost. */
void bundles_take_loss(struct bundles *bundles, uint32_t sequence);
int bundles_take_interned_data(struct bundles *bundles, struct cursor data);
