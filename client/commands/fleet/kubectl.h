/* SPDX-License-Identifier: MIT */
#pragma once

/* The pods of the chart's DaemonSet, which stand for their nodes. */

#include "client/commands/fleet/remote.h"

/* Fills in the options' pods, an object with a key for each node. A failure is logged. */
int kubectl_find_pods(struct remote_options *options);
/* As remote_start(). ERROR_NO_POD if that node has none. */
int kubectl_exec_agent(const struct remote_options *options, const char *node, struct remote **ret);
