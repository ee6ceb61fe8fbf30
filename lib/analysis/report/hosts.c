/* SPDX-License-Identifier: MIT */

#include "analysis/report/hosts.h"

#include <errno.h>
#include <string.h>

/* At the beginning this notes where the sums stand, and at the end it leaves the difference. */
static void subtract_from(struct host_account *host, const struct overview *overview)
{
	host->duration = overview->duration - host->duration;
	host->gap_time = overview->gap_time - host->gap_time;
	host->lost = overview->lost - host->lost;
	host->load.cpu_time = overview->load.cpu_time - host->load.cpu_time;
	host->load.busy_time = overview->load.busy_time - host->load.busy_time;
}

int host_account_begin(struct host_account **list, const struct overview *overview)
{
	CLEANUP(free) struct host_account *host = calloc(1, sizeof(*host));
	const char *name = json_get_text(overview->header, "host");

	if (!host || (name && !(host->name = strdup(name))))
		return -ENOMEM;
	subtract_from(host, overview);
	host->next = *list;
	*list = TAKE(host);
	return 0;
}

void host_account_end(struct host_account *host, const struct overview *overview)
{
	subtract_from(host, overview);
	host->cpus = overview->last_cpus;
}

void host_accounts_free(struct host_account *list)
{
	for (struct host_account *next; list; list = next) {
		next = list->next;
		tally_done(&list->tally);
		free(list->name);
		free(list);
	}
}

void host_spread_add(struct host_spread *spread, const struct host_account *host,
		     const struct tally *there)
{
	uint64_t p99 = histogram_percentile(&there->waits, 99);

	if (tally_active(there) > 0 && (spread->count++ == 0 || p99 > spread->worst_p99)) {
		spread->worst = host;
		spread->worst_p99 = p99;
	}
}
