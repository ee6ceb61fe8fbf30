/* SPDX-License-Identifier: MIT */
#pragma once

/* Threads, cgroups and waits as people know them. The text may hold control characters. */

#include "analysis/wait-record.h"

struct label {
	char text[512];
};

/*
 * nginx.service, docker:3f2a1b4c5d6e, shop/web-0:3f2a1b4c5d6e for a container in a pod, or else the
 * path. Empty for NULL.
 */
struct label cgroup_label(const struct cgroup_info *cgroup);
/* nginx (1234) */
struct label thread_label(const struct thread_info *thread);
/* A thread's label, or "softirq NET_RX". Empty for NULL. */
struct label holder_label(const struct holder *holder);
/* nginx (1234) in nginx.service */
struct label holder_in_cgroup_label(const struct holder *holder);
/* nginx (1234) in nginx.service waited 24ms (neighbour) behind gzip (99) in backup.service */
struct label wait_label(const struct wait_record *wait);
