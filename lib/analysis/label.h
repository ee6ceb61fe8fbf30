/* SPDX-License-Identifier: MIT */
#pragma once

/* Threads and waits as people know them. The text may hold control characters. */

#include "analysis/cgroup-label.h"
#include "analysis/wait-record.h"

/* nginx (1234) */
struct label thread_label(const struct thread_info *thread);
/* A thread's label, or "softirq NET_RX". Empty for NULL. */
struct label holder_label(const struct holder *holder);
/* nginx (1234) in nginx.service */
struct label holder_in_cgroup_label(const struct holder *holder);
/* nginx (1234) in nginx.service waited 24ms (neighbour) behind gzip (99) in backup.service */
struct label wait_label(const struct wait_record *wait);
