/* SPDX-License-Identifier: MIT */
#pragma once

/*
 * What the controller and 'tracectl fleet agent' say to each other through ssh or kubectl: a JSON
 * object on each line. The agent begins with the greeting, and then answers each request, which has
 * an "action". It tells of a failure on standard error, and exits. Hosts run other releases than
 * the controller does, so this may only grow.
 *
 *   clock    -> time_ns
 *   status   -> status
 *   arm      id, since_ns, until_ns, record (the daemon's parameters) -> armed, which is false if
 *            the start has passed
 *   fetch    since_ns, until_ns, labels, and maybe id -> any number of {"data": N}, each followed
 *            by N bytes of the file; then source, missing and the counts of events. With summaries,
 *            data that has "summary" is of a file of those, and then there is summarized_ns.
 *   discard  id
 *
 * Times are on the agent's clock. Any request may have socket and timeout_ns.
 */

#include "base/clock.h"
#include "base/units.h"

#define AGENT_ACTION "agent"
/* Whatever a login script prints before it is passed over. */
#define AGENT_GREETING "{\"tracectl_agent\":1}"
#define MAX_AGENT_LINE (256 * KIB)

/* A recording begins this much early, so that it is under way at the agreed instant. */
#define HEAD_START (500 * NS_PER_MS)
