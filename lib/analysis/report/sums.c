/* SPDX-License-Identifier: MIT */

#include "analysis/report/sums.h"

#include <errno.h>
#include <search.h>
#include <string.h>

static int compare_names(const void *a, const void *b)
{
	return strcmp(((const struct cgroup_sum *)a)->name, ((const struct cgroup_sum *)b)->name);
}

static void sum_free(void *data)
{
	struct cgroup_sum *sum = data;

	tally_done(&sum->tally);
	tally_done(&sum->tally_here);
	free(sum->name);
	free(sum);
}

int cgroup_sums_add(struct cgroup_sums *sums, struct label name, const struct tally *tally)
{
	struct cgroup_sum **found =
		tfind(&(struct cgroup_sum){name.text}, &sums->tree, compare_names);
	struct cgroup_sum *sum = found ? *found : calloc(1, sizeof(*sum));

	if (!sum)
		return -ENOMEM;
	if (!found) {
		sum->name = strdup(name.text);
		if (!sum->name || !tsearch(sum, &sums->tree, compare_names)) {
			sum_free(sum);
			return -ENOMEM;
		}
		sum->next = sums->list;
		sums->list = sum;
	}
	return tally_merge(&sum->tally_here, tally);
}

int cgroup_sums_end_host(struct cgroup_sums *sums, const struct host_account *host)
{
	int r = 0;

	for (struct cgroup_sum *sum = sums->list; sum && r >= 0; sum = sum->next) {
		host_spread_add(&sum->hosts, host, &sum->tally_here);
		r = tally_merge(&sum->tally, &sum->tally_here);
		tally_done(&sum->tally_here);
	}
	return r;
}

void cgroup_sums_done(struct cgroup_sums *sums)
{
	tdestroy(sums->tree, sum_free);
	*sums = (struct cgroup_sums){};
}
