/* SPDX-License-Identifier: MIT */
#pragma once

/* Keeps an eye on the daemon: measures its rates, and tells the journal and systemd of trouble. */

#include "daemon/control/service.h"

struct rates {
	uint64_t events_per_second;
	double cpu_percent; /* of one core */
};

/* The caller frees *ret with monitor_free(), which accepts NULL. */
int monitor_new(struct service *service, struct monitor **ret);
void monitor_free(struct monitor *monitor);

/* Over the last few seconds. */
struct rates monitor_rates(const struct monitor *monitor);
/* Adds one to the list if the live analysis has lately fallen behind. */
void monitor_add_warning(const struct monitor *monitor, json_object *warnings);
/* Brings the line in 'systemctl status' up to date. */
void monitor_announce(struct monitor *monitor);

/* What an operator should know of the disk, as a list of sentences that the caller puts. */
json_object *storage_warnings(const struct store_status *store,
			      const struct store_options *options);
