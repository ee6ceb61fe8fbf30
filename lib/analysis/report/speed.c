/* SPDX-License-Identifier: MIT */

/* What the selected threads got of their CPUs: steal time and frequency. */

#include "analysis/report/books.h"

int add_steal(void *userdata, const struct actor_view *view, uint64_t now, uint64_t ns)
{
	((struct report *)userdata)->speed.stolen += ns;
	return 0;
}

int add_frequency(void *userdata, const struct actor_view *view, uint64_t khz)
{
	struct cpu_speed *speed = &((struct report *)userdata)->speed;

	speed->khz_sum += MIN(khz, UINT32_MAX);
	speed->n_frequencies++;
	return 0;
}

const struct cpu_speed *report_speed(const struct report *report)
{
	return &report->speed;
}
